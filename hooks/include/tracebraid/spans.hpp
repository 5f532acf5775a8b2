#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tracebraid/kernel/state.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Which events begin and end spans. If all is empty: trace_marker's lines, Perfetto's slices, function_graph, and
/// LTTng's function events.
struct SpanEvents {
  std::string from{};     ///< A shell pattern.
  std::string to{};       ///< Without it, a span runs from each `from` to the next: a period.
  std::string key{};      ///< A field whose equal values pair events: on one thread, or else on any of a process.
  std::string name_by{};  ///< A field of the first event, whose value is the span's name.

  /// From the options `from`, `to`, `key` and `name-by` of the hook that is being built.
  static SpanEvents from_options(const Setup& setup);
};

/// The time from one event to another. It belongs to the thread of its first event.
struct Span {
  std::string name;
  std::string key;
  Time begin{}, end{};
  const Trace* trace = nullptr;
  const kernel::Machine* machine =
      nullptr;  ///< Null unless a kernel trace tells the thread; `tid` is then the kernel's.
  std::optional<std::int64_t> tid;
  std::optional<std::int64_t> pid;
  std::string comm;  ///< At its beginning.
  std::optional<unsigned> cpu;
  Time nested{};  ///< Its time in the spans that are nested in it. Spans that pair by a key do not nest.

  /// "request 34".
  [[nodiscard]] std::string label() const { return key.empty() ? name : name + " " + key; }
};

/// Pairs events into spans, for a hook of either kind. A mergeable one keeps it in its totals, as an `InOrder`.
///
/// Events are read on all cores, and paired in order. A span that touches a loss is left out. One counts in the range
/// that holds its end, if the filter selects its first event.
class SpanPairing {
 public:
  /// Spans come in the order of their ends. Only the first instance of a mergeable hook gets any, beside its other
  /// callbacks: `on_span` must share nothing with those. Throws `UsageError` for an unknown event or key.
  SpanPairing(Setup& setup, const SpanEvents& events, std::function<void(const Span&)> on_span);
  SpanPairing(const SpanPairing&) = delete;
  SpanPairing& operator=(const SpanPairing&) = delete;
  ~SpanPairing();

  /// Whether the traces declare any event that makes spans by itself.
  static bool finds_own(const TraceSet& traces);
  /// Whether the traces declare any of its events.
  [[nodiscard]] bool has_events() const;
  /// For `finish`: sentences on the spans that never ended, or had to be left out.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
