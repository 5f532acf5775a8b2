#pragma once

#include <memory>
#include <string>
#include <tracebraid/live.hpp>
#include <tracebraid/open.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Whether it names a session at LTTng's relay: `net://RELAY[:PORT]/host/HOST/SESSION`.
bool is_relay_address(const std::string& source);
/// Whether it is that, a pipe, a file of tracefs such as `trace_pipe`, or "-" with one of these as standard input.
bool is_live_source(const std::string& source);

/// Opens a session at LTTng's relay, or a pipe with the output of `perf record -o -` or a tracer's text.
/// Any other pipe is read to its end first, and it and any other path are opened as `open` does.
/// Throws `Error` if the relay or its session is not there. Clocks cannot be shifted.
std::unique_ptr<LiveSource> open_live(const std::string& source, const OpenOptions& options = {});

}  // namespace tracebraid

#pragma GCC visibility pop
