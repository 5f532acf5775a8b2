#pragma once

#include "readers/reader.hpp"

namespace tracebraid::ftrace {

extern const Reader reader;

}  // namespace tracebraid::ftrace
