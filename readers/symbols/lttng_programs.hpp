#pragma once

#include <memory>
#include <tracebraid/open.hpp>

namespace tracebraid::symbols {

/// Names for the addresses in an LTTng trace of programs, from the binaries that its events list. Null if it has no
/// such events, or does not tell which process an event is of.
std::shared_ptr<const SymbolTable> lttng_program_symbols(const Trace& trace, const OpenOptions& options);

}  // namespace tracebraid::symbols
