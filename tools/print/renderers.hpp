#pragma once

#include <memory>
#include <ostream>
#include <tracebraid/pass.hpp>

#include "tools/command/options.hpp"
#include "tools/command/request.hpp"
#include "tools/print/thread_speller.hpp"
#include "tools/shared/fields/line_template.hpp"

namespace tracebraid::tools {

struct PrintOptions : PassOptions {
  std::string format = "text";
  std::string output;
  std::vector<std::string> fields;
  bool clock_seconds = false;
  bool clock_cycles = false;
  bool clock_date = false;
  bool no_delta = false;
  bool stream_intersection = false;
  bool symbols = false;
  bool with_thread = false;

  /// The table that names the addresses of these events, if any is wanted.
  [[nodiscard]] const SymbolTable* symbols_of(const EventType& type) const {
    return symbols ? type.trace->symbols.get() : nullptr;
  }
};

/// Where printed events go.
struct Destination {
  std::ostream* out;
  std::string name;
  bool is_terminal = false;
  /// What has been written. A live source has a new renderer for each interval, which goes on from here.
  struct Written {
    bool has_heading = false;
    std::optional<std::int64_t> last_stamp;
  };
  std::shared_ptr<Written> written = std::make_shared<Written>();

  /// Throws as `flush` does. A terminal gets no control codes.
  void write(std::string_view lines) const;
  /// Writes only the first time. Let it wait for the first rows, so that a pass which is refused writes nothing.
  void write_heading(std::string_view heading) const;
};

/// Turns events into lines on all cores, and writes those in order.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// Appends the lines of consecutive events, never none. Called on many threads at once, in any order.
  /// `threads` is as for `LineEnds`.
  virtual void render(std::span<const Event> events, std::string_view threads, std::string& bytes) const = 0;
  /// Called for the same events, in the stream's order.
  virtual void write(std::span<const Event> events, std::string_view bytes) = 0;
  virtual void finish() {}
};

/// For formats in which a line depends on its event alone.
class TemplateRenderer final : public Renderer {
 public:
  TemplateRenderer(const TraceSet& traces, LineTemplates::Maker make, std::string heading, std::string line_end,
                   Destination destination)
      : lines_{traces, std::move(make)},
        heading_{std::move(heading)},
        line_end_{std::move(line_end)},
        destination_{std::move(destination)} {}

  void render(std::span<const Event> events, std::string_view threads, std::string& bytes) const override {
    LineEnds ends{threads, line_end_};
    Appender out{bytes};
    for (const Event& event : events) {
      lines_.write(event, out);
      ends.write(out);
    }
  }
  void write(std::span<const Event> /*events*/, std::string_view bytes) override {
    destination_.write_heading(heading_);
    destination_.write(bytes);
  }
  void finish() override { destination_.write_heading(heading_); }

 private:
  LineTemplates lines_;
  std::string heading_, line_end_;
  Destination destination_;
};

/// Adds the hook `print`, which gives the events of a pass to the renderer that `make` returns for it.
void add_printer(Registry& registry, const PrintOptions& options,
                 const std::function<std::shared_ptr<Renderer>(const Setup&)>& make);

// The options must outlive these.
std::unique_ptr<Renderer> text_renderer(const TraceSet& traces, const PrintOptions& options,
                                        const Destination& destination);
std::unique_ptr<Renderer> jsonl_renderer(const TraceSet& traces, const PrintOptions& options,
                                         const Destination& destination);
/// `chosen` are the types of the events that may come.
std::unique_ptr<Renderer> csv_renderer(const TraceSet& traces, std::span<const EventType* const> chosen,
                                       const PrintOptions& options, const Destination& destination);

}  // namespace tracebraid::tools
