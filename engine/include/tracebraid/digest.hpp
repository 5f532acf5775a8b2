#pragma once

#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace tracebraid {

/// 32 hexadecimal digits that tell contents apart, and are the same on every machine. It is no defence against forgery.
std::string digest_of(std::string_view bytes);

}  // namespace tracebraid

#pragma GCC visibility pop
