#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tracebraid/types.hpp>
#include <unordered_map>

namespace tracebraid::ftrace {

/// The format strings of `trace_printk`, by their address in the kernel.
using PrintkFormats = std::unordered_map<std::uint64_t, std::string>;

/// From lines such as `0xffffffff81e2f0a8 : "woke %d\n"`.
PrintkFormats parse_printk_formats(std::string_view text);

/// The text that the kernel would have printed, from the arguments as its `vbin_printf` stored them.
/// It stops where they run out.
std::string format_printk(std::string_view format, std::string_view arguments, ByteOrder order, unsigned long_bytes);

}  // namespace tracebraid::ftrace
