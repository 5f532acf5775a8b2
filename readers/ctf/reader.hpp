#pragma once

#include "readers/reader.hpp"

namespace tracebraid::ctf {

extern const Reader reader;

}  // namespace tracebraid::ctf
