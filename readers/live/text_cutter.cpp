#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/live/cutter.hpp"
#include "readers/perfetto/reader.hpp"
#include "readers/text/outline.hpp"
#include "readers/text/reader.hpp"
#include "readers/text/wrapped.hpp"

namespace tracebraid::live {
namespace {

/// `trace_pipe` gives the oldest event that is committed. One that is stamped but not yet committed comes later, and
/// the CPUs' clocks may differ a little.
constexpr std::chrono::milliseconds most_disorder{10};
/// A longer leap counts only once a second line confirms it, so that one damaged time makes no other event late.
constexpr std::chrono::seconds longest_sure_leap{10};

std::uint64_t count_lines(std::string_view text) {
  std::uint64_t count = 0;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) ++count;
  return count;
}

/// Cuts just before an event whose time differs from the one before. Events of equal time then keep their order, an
/// event keeps the frames below it, and a line about a loss stays with the event that ends the loss.
class TextCutter final : public Cutter {
 public:
  TextCutter(text::Dialect dialect, std::uint64_t frequency_hz, bool has_intervals)
      : dialect_{dialect}, frequency_hz_{frequency_hz}, has_intervals_{has_intervals} {}

  [[nodiscard]] const Reader& reader() const override { return text::reader; }
  [[nodiscard]] std::string ending() const override { return ".txt"; }
  [[nodiscard]] std::string head() const override { return {}; }

  std::size_t take(std::string_view bytes, Pause pause, const Write& write) override {
    const std::string_view lines = bytes.substr(0, bytes.rfind('\n') + 1);
    const bool is_idle = pause == Pause::quiet && lines.size() == bytes.size();
    std::size_t size = is_idle ? cut_after_all(lines) : cut_before_last_time(lines);
    // Remarks after the last event make no piece.
    if (pause == Pause::end && !has_events && lines.size() == bytes.size() && !last_event(lines)) return bytes.size();
    // Where no time changes for so long, the bytes are cut anywhere rather than kept.
    const bool is_overlong = bytes.size() - size > 4 * limits::text_title.most;
    if (pause == Pause::end || is_overlong) {
      size = lines.empty() || pause == Pause::end ? bytes.size() : lines.size();
      has_events |= size != 0;
    }
    line_count += count_lines(bytes.substr(0, size));
    write(bytes.substr(0, size));
    return size;
  }

  std::string tail() override { return {}; }

 private:
  struct Stamped {
    std::size_t begin;  ///< Of the line, or of those about its buffer just above it.
    Time time;
  };

  /// The last line of some whole ones, with its end.
  static std::string_view last_line(std::string_view lines) {
    return lines.substr(lines.size() < 2 ? 0 : lines.rfind('\n', lines.size() - 2) + 1);
  }
  static std::string_view without_buffer_lines(std::string_view lines) {
    for (auto line = last_line(lines); !lines.empty() && text::parse_buffer_line(text::take_line(line));) {
      lines.remove_suffix(last_line(lines).size());
      line = last_line(lines);
    }
    return lines;
  }

  [[nodiscard]] std::optional<Stamped> last_event(std::string_view lines) const {
    while (!lines.empty()) {
      std::string_view line = last_line(lines);
      lines.remove_suffix(line.size());
      const auto event = text::parse_event_line(text::take_line(line), dialect_);
      if (!event) continue;
      const auto nanoseconds = __uint128_t{event->stamp.time} * 1'000'000'000 / frequency_hz_;
      const auto time = static_cast<std::int64_t>(std::min<__uint128_t>(nanoseconds, latest.count() - 2));
      return Stamped{without_buffer_lines(lines).size(), Time{time}};
    }
    return std::nullopt;
  }

  std::size_t cut_before_last_time(std::string_view lines) {
    auto last = last_event(lines);
    if (!last) return 0;
    for (auto before = last_event(lines.substr(0, last->begin)); before;
         before = last_event(lines.substr(0, last->begin))) {
      if (before->time != last->time) {
        const Time sure = last->time - before->time < longest_sure_leap ? last->time : before->time;
        complete_until = std::max(complete_until, sure - most_disorder);
        has_events = true;
        return last->begin;
      }
      last = before;
    }
    return 0;
  }

  /// Whoever waits for lines must get the last one too. An interval loses nothing by leaving its time open.
  std::size_t cut_after_all(std::string_view lines) {
    const auto last = last_event(lines);
    if (!last) return 0;
    complete_until = std::max(complete_until, has_intervals_ ? last->time - most_disorder : last->time);
    has_events = true;
    return without_buffer_lines(lines).size();
  }

  text::Dialect dialect_;
  std::uint64_t frequency_hz_;
  bool has_intervals_;
};

}  // namespace

std::unique_ptr<Cutter> text_cutter(const std::filesystem::path& start, const OpenOptions& options,
                                    bool has_intervals) {
  try {
    if (is_packed(start) || text::is_page(start) || perfetto::reader.recognises(start) || text::unwrap(start).folder)
      return nullptr;
    const File file{start};
    const auto outline = text::find_outline(file);
    const bool is_plain = outline && outline->sections.size() == 1 && outline->refusal.empty() &&
                          outline->files.empty() && file.read(0, 512).find('\0') == std::string::npos;
    if (!is_plain || (outline->counts_ticks && !options.clock_frequency_hz)) return nullptr;
    const std::uint64_t frequency_hz = outline->counts_ticks ? *options.clock_frequency_hz : 1'000'000'000;
    return std::make_unique<TextCutter>(outline->dialect, frequency_hz, has_intervals);
  } catch (const Error&) {
    return nullptr;  // It is the start of something else, which is judged when it is whole.
  }
}

}  // namespace tracebraid::live
