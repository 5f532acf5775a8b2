#include <tracebraid/text.hpp>

#include "readers/symbols/binary.hpp"
#include "readers/symbols/kernel.hpp"
#include "readers/symbols/unwinder.hpp"
#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/writers/bytes.hpp"

namespace tracebraid::fuzz {
namespace {

void look_up(const symbols::Code& code, std::uint64_t address, std::string_view stack) {
  for (const Frame& frame : code.frames(code.first_alike(address))) printable(frame.function);
  constexpr symbols::Processor x86{.stack_pointer = 7, .frame_pointer = 6, .address_mask = ~std::uint64_t{0}};
  if (const auto rule = code.unwind_rule(address)) symbols::Unwinder{x86, {}, address, stack}.step(*rule);
  static_cast<void>(code.lack());
}

void read_binary(const std::string& input, const symbols::FileSearch& search) {
  writers::write_file(scratch() / "binary", input);
  const auto counting = input.size() % 2 == 0 ? symbols::Counting::in_file : symbols::Counting::from_first_segment;
  const auto code = symbols::binary_code({.path = "/binary"}, search, counting);
  // The code of each seed lies here.
  for (std::uint64_t offset = 0x1000; offset < 0x1800; offset += 27) look_up(*code, offset, input);
}

void read_list(const std::string& input, const symbols::FileSearch& search) {
  const auto path = scratch() / "tmp/perf-1.map";
  writers::write_file(path, input);
  const auto generated = symbols::generated_code(1, search);
  const symbols::Kernel kernel{
      {.anchor = "_text", .anchor_address = 0xFFFF'FFFF'8100'0000}, search, {.kallsyms = path}};
  for (const std::string& line : split(input, "\n")) {
    const std::uint64_t address = std::strtoull(line.c_str(), nullptr, 16) + 1;
    look_up(*generated, address, input);
    look_up(kernel, address, input);
  }
}

}  // namespace

void symbol_files(const std::string& input) {
  const symbols::FileSearch search{Trace{}, {.symfs = scratch()}};
  input.starts_with("\177ELF") ? read_binary(input, search) : read_list(input, search);
}

}  // namespace tracebraid::fuzz
