#include "readers/text/chunks.hpp"

#include "engine/support/limits.hpp"
#include "engine/support/parallel.hpp"
#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

constexpr std::uint64_t chunk_bytes = 1U << 20;
/// The first is nearly always enough. The last is more than a line, and less than would let two cuts cross.
constexpr std::array<std::uint64_t, 3> window_sizes{1U << 11, 1U << 15, limits::line_length.most + 2};
static_assert(window_sizes.back() < chunk_bytes);

struct Cut {
  std::uint64_t offset_bytes = 0;
  std::optional<std::uint64_t> time_before{};
  std::optional<std::uint64_t> time_after{};
  bool is_inside_line = false;
};

/// The first change of time in a window that starts inside some line.
std::optional<Cut> find_change_of_time(std::string_view window, const Outline& outline) {
  std::string_view rest = window.substr(0, window.rfind('\n') + 1);
  const std::size_t whole_bytes = rest.size();
  outline.take_line(rest);
  std::optional<std::uint64_t> before;
  for (std::string_view line; !rest.empty();) {
    const std::size_t offset = whole_bytes - rest.size();
    const std::string_view previous = std::exchange(line, outline.take_line(rest));
    const auto event = parse_event_line(line, outline.dialect);
    if (!event) continue;
    // A line about a buffer holds the prefix of the event after it.
    if (before && (event->stamp.time != before || !has_times(outline.dialect)) && !parse_buffer_line(previous))
      return Cut{offset, before, event->stamp.time};
    before = event->stamp.time;
  }
  return std::nullopt;
}

Cut cut_after(const File& file, const Outline& outline, std::uint64_t from, std::uint64_t end) {
  std::string window;
  for (const std::uint64_t size : window_sizes) {
    window = file.read(from, std::min(size, end - from));
    if (auto cut = find_change_of_time(window, outline)) {
      cut->offset_bytes += from;
      return *cut;
    }
  }
  if (from + window.size() == end) return {end};
  const std::size_t line_end = window.find('\n');
  return line_end == nowhere ? Cut{.offset_bytes = from, .is_inside_line = true} : Cut{from + line_end + 1};
}

/// Where the section's last line feed ends. A last line that is over the limit needs no chunk of its own.
std::uint64_t end_of_whole_lines(const File& file, Outline::Section section) {
  const std::uint64_t size = std::min(window_sizes.back(), section.end_bytes - section.begin_bytes);
  const std::uint64_t from = section.end_bytes - size;
  const std::size_t line_end = file.read(from, size).rfind('\n');
  if (line_end == nowhere && from != section.begin_bytes) return section.end_bytes;
  return from + (line_end + 1);
}

}  // namespace

std::vector<Chunk> cut_into_chunks(const File& file, const Outline& outline) {
  std::vector<Chunk> chunks;
  for (const Outline::Section& section : outline.sections) {
    const std::uint64_t end = section.is_closed ? section.end_bytes : end_of_whole_lines(file, section);
    std::vector<Cut> cuts(((end - section.begin_bytes) / chunk_bytes) + 2, Cut{end});
    cuts.front() = {section.begin_bytes};
    parallel_for_index(cuts.size() - 2, [&](std::size_t index) {
      cuts[index + 1] = cut_after(file, outline, section.begin_bytes + ((index + 1) * chunk_bytes), end);
    });
    for (std::size_t index = 0; index + 1 < cuts.size(); ++index) {
      const Cut& cut = cuts[index];
      const Cut& next = cuts[index + 1];
      chunks.push_back({cut.offset_bytes, next.offset_bytes, cut.time_before, next.time_after,
                        index != 0 && !cut.time_before, false, cut.is_inside_line, next.is_inside_line});
    }
    if (end != section.end_bytes) chunks.push_back({end, section.end_bytes, {}, {}, true, true});
  }
  return chunks;
}

}  // namespace tracebraid::text
