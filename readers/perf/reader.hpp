#pragma once

#include "readers/reader.hpp"

namespace tracebraid::perf {

extern const Reader reader;

}  // namespace tracebraid::perf
