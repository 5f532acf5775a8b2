#pragma once

#include <string>
#include <tracebraid/ordered_records.hpp>
#include <tracebraid/spans.hpp>

namespace tracebraid::spans {

/// What pairing needs of an event, or of a gap. Workers write these, and the ordered stage reads them.
struct Mark {
  enum class Kind : std::uint8_t { begin, end, period, gap };
  /// Marks of different sources never pair.
  enum class Source : std::uint8_t { chosen, marker, async_marker, track_marker, function, track };
  static constexpr std::int64_t unknown = -1;

  struct Fixed {
    Kind kind = Kind::begin;
    Source source = Source::chosen;
    bool is_selected = true;
    bool pairs_by_key = false;
    bool has_own_tid = false;  ///< Otherwise a loss in the kernel's trace may hide whose event it is.
    std::uint32_t trace = 0;
    std::int64_t cpu = unknown;
    Time time{};
    Time gap_end{};
    const kernel::Machine* machine = nullptr;
    std::int64_t owner = unknown;  ///< The thread or the process within which it pairs.
    std::int64_t tid = unknown;
    std::int64_t pid = unknown;
    std::uint64_t function = 0;
  } fixed;
  std::string_view name, key, comm;
  std::string_view scope;  ///< Marks with equal keys pair only if this is equal too.
};

/// Subscribes to the events of spans, and has `consume` get their marks in order.
/// Returns false, and asks for nothing, if the traces declare no such event.
bool write_marks(Setup& setup, const SpanEvents& events, const std::function<void(const Mark&)>& consume);
bool has_own_marks(const TraceSet& traces);

}  // namespace tracebraid::spans
