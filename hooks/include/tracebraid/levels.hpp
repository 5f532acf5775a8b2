#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tracebraid/hook.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Something whose value holds from one event to the next.
struct Gauge {
  enum class Kind : std::uint8_t {
    frequency,  ///< Of a CPU, in kHz.
    idle,       ///< A CPU's idle state, or `not_idle`.
    counter,    ///< A marker line `C|pid|name|value`, or a counter track of Perfetto.
  };
  static constexpr double not_idle = -1;

  Kind kind = Kind::counter;
  const Trace* trace = nullptr;
  std::size_t index = 0;  ///< Small and dense, in the order of their first events.
  unsigned cpu = 0;       ///< Of a frequency or an idle state.
  std::string name{};     ///< Of a counter.
  std::optional<std::int64_t> pid{};
};

/// A time in which a gauge had one value, as far as it lies in the pass's range.
struct Level {
  const Gauge* gauge = nullptr;  ///< It lasts as long as the `Levels`.
  double value = 0;
  Time begin{}, end{};
  bool is_carried_in = false;  ///< Its event lies before the range.
};

/// Follows gauges, for a hook of either kind. A mergeable one keeps it in its totals, as an `InOrder`.
///
/// A value holds to the gauge's next event, or to the last event of its host. A loss on the CPU that wrote it, or that
/// it is about, ends it sooner. It counts if the filter selects its event.
class Levels {
 public:
  /// Each gauge's levels come in order. Only the first instance of a mergeable hook gets any, beside its other
  /// callbacks: `on_level` must share nothing with those.
  Levels(Setup& setup, const std::vector<Gauge::Kind>& kinds, std::function<void(const Level&)> on_level);
  Levels(const Levels&) = delete;
  Levels& operator=(const Levels&) = delete;
  ~Levels();

  /// Whether the event sets a gauge of those kinds.
  [[nodiscard]] bool takes(const Event& event) const;
  /// Whether some events of the type may.
  [[nodiscard]] bool may_take(const EventType& type) const;

  /// Call this first in `finish`. It ends each gauge's last level, and adds a note if events were lost.
  void finish(Results& results);
  /// After that: whether any event has set a gauge of this kind.
  [[nodiscard]] bool has(Gauge::Kind kind) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
