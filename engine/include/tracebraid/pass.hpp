#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <tracebraid/registry.hpp>
#include <tracebraid/selection.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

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
  std::function<void(double fraction)> progress{};  ///< Calls never overlap, and must be quick.
  /// If not 0, nobody will look past this many rows of a table, so hooks may leave out the rest: `TableWriter::cut_to`.
  /// Such results are for `write_text` alone.
  std::size_t top = 0;
};

/// Reads the traces once. The results are the same for any number of threads.
/// What a hook throws comes back as an `Error` that names the hook and the event.
Results run(const TraceSet& traces, const Registry& registry, const Pass& pass);

/// Says how `run` would go about a pass: what it reads, where each hook runs, and why anything runs in order.
/// It builds the hooks, and so throws as `run` does, but gives them no event.
std::string explain(const TraceSet& traces, const Registry& registry, const Pass& pass);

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
