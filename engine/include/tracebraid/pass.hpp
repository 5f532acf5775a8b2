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
#include <tracebraid/selection.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Turns the merged stream into bytes on all cores, and takes them in order.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// Appends to `bytes` for a run of consecutive events, never none. Called on many threads at once, in any order.
  /// `bytes` starts with what hooks wrote to `Setup::ordered_output()` at these events, which is mostly nothing.
  virtual void render(std::span<const Event> events, std::string& bytes) const = 0;
  /// Called for each run in the stream's order, one at a time.
  virtual void write(std::span<const Event> events, std::string_view bytes) = 0;
};

/// Where the time of passes went, summed over their threads. Each pass that is given it adds to it.
struct PassProfile {
  Time decode{};    ///< Reading, decoding and scanning blocks, and the mergeable hooks that need no state.
  Time merge{};     ///< Merging windows.
  Time replay{};    ///< The mergeable hooks that need state, and rendering.
  Time cut{};       ///< Serial: cutting the stream into windows.
  Time advance{};   ///< Serial: one worker's state, over the whole stream. Every worker repeats this.
  Time dispatch{};  ///< Serial: ordered hooks, and ordered output.
  Time around{};    ///< Serial: building the hooks, and finishing them.

  [[nodiscard]] Time parallel() const { return decode + merge + replay; }
  [[nodiscard]] Time serial() const { return cut + advance + dispatch + around; }
  [[nodiscard]] double serial_share() const {
    return std::chrono::duration<double>{serial()} / (parallel() + serial() + Time{1});
  }
};

struct Pass {
  std::vector<std::string> hooks{};
  std::map<std::string, std::string> options{};  ///< By `HOOK.NAME`.
  std::optional<Time> begin{}, end{};            ///< Both inclusive.
  std::optional<std::uint64_t> limit{};          ///< Stops after this many events.
  unsigned threads = 0;                          ///< 0 uses all cores.
  std::stop_token stop{};                        ///< A request makes `run` throw `Error`.
  Selection selection{};
  /// No hook sees what lies before this, `unfiltered` or not: for replays from a saved state.
  std::optional<Time> resume{};
  /// If not empty, only these are read.
  std::vector<const Tracefile*> tracefiles{};
  Renderer* renderer = nullptr;
  std::function<void(double fraction)> progress{};  ///< Calls never overlap, and must be quick.
  PassProfile* profile = nullptr;  ///< Measuring makes a pass on one thread do what one on several would.
  /// If not 0, nobody will look past this many rows of a table, so hooks may leave out the rest: `TableWriter::cut_to`.
  /// Such results are for `write_text` alone.
  std::size_t top = 0;
};

/// Reads the traces once. The results are the same for any number of threads.
/// What a hook throws comes back as an `Error` that names the hook and the event.
Results run(const TraceSet& traces, const Registry& registry, const Pass& pass);

/// Runs independent passes side by side, on `threads` in all. Throws what the first of them
/// that fails does. A hook's `finish` may call this, to look at parts of the trace again.
void run_each(const TraceSet& traces, std::span<const std::pair<Registry, Pass>> passes, unsigned threads);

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

#pragma GCC visibility pop
