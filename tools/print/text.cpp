#include <fmt/core.h>

#include <ctime>
#include <tracebraid/text.hpp>

#include "tools/print/renderers.hpp"
#include "tools/shared/fields/text_fields.hpp"

namespace tracebraid::tools {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

/// Writes `[time] (+delta) `.
class Stamper {
 public:
  /// Ticks of unknown length are shown as cycles are.
  Stamper(const PrintOptions& options, bool counts_ticks)
      : options_{&options}, shows_cycles_{options.clock_cycles || counts_ticks} {}

  void write(const Event& event, Appender& out) {
    const std::int64_t value = value_of(event);
    if (shows_cycles_) {
      out += fmt::format("[{:020}] ", static_cast<std::uint64_t>(value));
    } else if (value < 0) {
      out += "[" + format_seconds(Time{value}) + "] ";
    } else {
      write_time(value, out);
    }
    if (!options_->no_delta) write_delta(value, out);
    previous_ = value;
  }
  std::int64_t skip(const Event& event) { return previous_.emplace(value_of(event)); }
  void go_on_from(std::optional<std::int64_t> previous) { previous_ = previous; }

 private:
  [[nodiscard]] std::int64_t value_of(const Event& event) const {
    return shows_cycles_ ? static_cast<std::int64_t>(event.cycles()) : event.time().count();
  }

  void set_second(std::time_t second) {
    std::tm civil{};
    (options_->clock_gmt ? ::gmtime_r : ::localtime_r)(&second, &civil);
    std::array<char, 32> text{};
    const std::size_t size =
        std::strftime(text.data(), text.size(), options_->clock_date ? "[%Y-%m-%d %H:%M:%S." : "[%H:%M:%S.", &civil);
    second_text_ = Literal{options_->clock_seconds ? fmt::format("[{}.", second) : std::string{text.data(), size}};
    second_begin_ns_ = second * second_ns;
  }

  void write_time(std::int64_t ns, Appender& out) {
    if (ns < second_begin_ns_ || ns >= second_begin_ns_ + second_ns) set_second(ns / second_ns);
    char* next = second_text_.write(out.reserve(3 * Literal::stride_bytes));
    next = write_nine_digits(next, static_cast<std::uint32_t>(ns - second_begin_ns_));
    out.commit(std::copy_n("] ", 2, next));
  }

  void write_delta(std::int64_t value, Appender& out) const {
    if (!previous_) {
      out += shows_cycles_ ? "(+???????????\?) " : "(+?.????????\?) ";
      return;
    }
    const auto delta = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(*previous_);
    if (shows_cycles_) {
      out += fmt::format("(+{:012}) ", delta);
    } else if (delta < second_ns) [[likely]] {
      char* const next = std::copy_n("(+0.", 4, out.reserve(most_number_bytes));
      out.commit(std::copy_n(") ", 2, write_nine_digits(next, static_cast<std::uint32_t>(delta))));
    } else {
      out += (value < *previous_ ? "(" : "(+") + format_seconds(Time{value - *previous_}) + ") ";
    }
  }

  const PrintOptions* options_;
  bool shows_cycles_;
  std::optional<std::int64_t> previous_;
  std::int64_t second_begin_ns_ = -second_ns;
  Literal second_text_;
};

/// "host:procname:(vpid) ".
std::string origin_of(const Trace& trace) {
  // Babeltrace does not show a host that the environment names only as "host".
  std::string text{trace.property("host").empty() ? trace.host : trace.property("hostname")};
  if (const auto name = trace.property("procname"); !name.empty())
    text += fmt::format("{}{}", text.empty() ? "" : ":", name);
  if (const auto pid = trace.property("vpid"); !pid.empty())
    text += fmt::format("{}({})", text.empty() ? "" : ":", pid);
  return text.empty() ? text : text + " ";
}

/// The text of each block's own fields, which all its events repeat.
class BlockTexts {
 public:
  const Literal& of(const Event& event) {
    Entry& entry = entries_[event.tracefile_rank() % entries_.size()];
    if (!entry.text || entry.rank != event.tracefile_rank() || entry.number != event.block_number())
      entry = {event.tracefile_rank(), event.block_number(), Literal{text_of(event)}};
    return *entry.text;
  }

 private:
  struct Entry {
    std::uint32_t rank = 0;
    std::uint32_t number = 0;
    std::optional<Literal> text;
  };

  static std::string text_of(const Event& event) {
    if (const auto cpu = event.cpu(); cpu && !event.type().block) return fmt::format("{{ cpu_id = {} }}", *cpu);
    std::string text;
    Appender out{text};
    TextFields fields{out};
    event.visit(Scope::block, fields);
    return out.take();
  }

  std::array<Entry, 256> entries_;
};

class TextRenderer final : public Renderer {
 public:
  TextRenderer(const TraceSet& traces, const PrintOptions& options, Destination destination)
      : destination_{std::move(destination)},
        first_stamper_{options, counts_ticks(traces)},
        stamper_{first_stamper_},
        lines_{traces, [&options](LineTemplate& line) { add_text_fields(line, options.symbols_of(line.type())); }} {
    ::tzset();
    stamper_.go_on_from(destination_.written->last_stamp);
    for (const Trace& trace : traces.traces()) {
      const std::string origin = origin_of(trace);
      for (const EventType& type : trace.types) {
        heads_.push_back({Literal{origin + type.name + ": "}, trace.clock.exists,
                          type.common_context || type.context || type.payload});
      }
    }
  }

  /// The first event's stamp needs the event before it, so `write` adds that.
  void render(std::span<const Event> events, std::string_view threads, std::string& bytes) const override {
    LineEnds ends{threads, "\n"};
    Appender out{bytes};
    Stamper stamper = first_stamper_;
    BlockTexts blocks;
    stamper.skip(events.front());
    for (const Event& event : events) {
      const Head& head = heads_[event.type_index()];
      if (head.has_time && &event != events.data()) stamper.write(event, out);
      out += head.text;
      const Literal& block = blocks.of(event);
      out += block;
      if (block.size() != 0 && head.has_fields) out += ", ";
      lines_.write(event, out);
      ends.write(out);
    }
  }

  void write(std::span<const Event> events, std::string_view bytes) override {
    std::string stamp;
    if (heads_[events.front().type_index()].has_time) {
      Appender out{stamp};
      stamper_.write(events.front(), out);
    }
    destination_.written->last_stamp = stamper_.skip(events.back());
    *destination_.out << stamp;
    destination_.write(bytes);
  }

 private:
  struct Head {
    Literal text;
    bool has_time;
    bool has_fields;
  };

  Destination destination_;
  Stamper first_stamper_;  ///< One that has seen no event, for each chunk to start from.
  Stamper stamper_;
  LineTemplates lines_;
  std::vector<Head> heads_;
};

}  // namespace

std::unique_ptr<Renderer> text_renderer(const TraceSet& traces, const PrintOptions& options,
                                        const Destination& destination) {
  return std::make_unique<TextRenderer>(traces, options, destination);
}

}  // namespace tracebraid::tools
