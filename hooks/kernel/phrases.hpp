#pragma once

#include <span>

#include "hooks/kernel/vocabulary.hpp"

namespace tracebraid::kernel {

/// Of the phrases that name an event for one fact, the first whose fields it has is used.
std::span<const Phrase> phrases();

}  // namespace tracebraid::kernel
