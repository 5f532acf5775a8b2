#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <tracebraid/registry.hpp>
#include <vector>

namespace tracebraid {

/// Turns the merged stream into bytes on all cores, and takes them in order.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// Appends to `bytes` for a run of consecutive events, never none. Called on many threads at once, in any order.
  virtual void render(std::span<const Event> events, std::string& bytes) const = 0;
  /// Called for each run in the stream's order, one at a time.
  virtual void write(std::span<const Event> events, std::string_view bytes) = 0;
};

/// Where the time of a pass went, summed over its threads.
struct PassProfile {
  Time decode{};    ///< Reading and decoding blocks, and mergeable hooks.
  Time merge{};     ///< Merging windows, and rendering.
  Time cut{};       ///< Serial: cutting the stream into windows.
  Time dispatch{};  ///< Serial: ordered hooks.
  Time side{};      ///< What ordered hooks gave to their sidelines. It runs beside the serial stage.

  [[nodiscard]] double serial_share() const {
    return std::chrono::duration<double>{cut + dispatch} / (decode + merge + cut + dispatch + side + Time{1});
  }
};

struct Pass {
  std::vector<std::string> hooks{};
  std::map<std::string, std::string> options{};  ///< By `HOOK.NAME`.
  std::optional<Time> begin{}, end{};            ///< Both inclusive.
  std::optional<std::uint64_t> limit{};          ///< Stops after this many events.
  unsigned threads = 0;                          ///< 0 uses all cores.
  std::stop_token stop{};                        ///< A request makes `run` throw `Error`.
  /// No hook sees what lies before this, `unfiltered` or not: for replays from a saved state.
  std::optional<Time> resume{};
  Renderer* renderer = nullptr;
  std::function<void(double fraction)> progress{};  ///< Calls never overlap, and must be quick.
  PassProfile* profile = nullptr;
};

/// Reads the traces once. The results are the same for any number of threads.
/// What a hook throws comes back as an `Error` that names the hook and the event.
Results run(const TraceSet& traces, const Registry& registry, const Pass& pass);

/// Lets passes use this many threads while it lives, even more than there are cores. It binds the whole process.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(unsigned threads);

 private:
  std::shared_ptr<void> control_;
};

/// How many threads a pass uses by default.
unsigned default_threads();

}  // namespace tracebraid
