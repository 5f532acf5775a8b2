#pragma once

#include <cstdint>
#include <tracebraid/trace.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// How to move one machine's times so that they agree with the first machine's.
struct Synchronisation {
  std::vector<const Trace*> traces;  ///< Its kernel trace, and then those of its programs.
  const Trace* against = nullptr;    ///< The kernel trace that it exchanged packets with.
  ClockCorrection correction;
  std::uint64_t packets = 0;
  /// While packets flowed, no offset and drift that keep each one's receipt after its sending differ by more.
  /// Negative if there are none: a packet then still arrives that long before it left.
  Time accuracy{};
};

/// Works out clock corrections from TCP packets that one machine sent and another received.
/// Open the traces with `any_clocks`. Throws `Error` for a machine that no packets in both directions tie to the rest.
std::vector<Synchronisation> synchronise(const TraceSet& traces, unsigned threads = 0);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
