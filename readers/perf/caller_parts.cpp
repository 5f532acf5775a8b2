#include "readers/perf/caller_parts.hpp"

#include <bit>

namespace tracebraid::perf {

CallerParts::CallerParts(const Attribute& attribute, std::string_view sample, ByteOrder order) {
  if (sample.size() < attribute.fixed_bytes + 8) return;
  std::string_view rest = sample.substr(std::min<std::size_t>(attribute.skip_values(sample, order), sample.size()));
  const auto take = [&rest](std::uint64_t count, std::uint64_t each_bytes) {
    const bool fits = count <= rest.size() / each_bytes;
    const std::string_view taken = rest.substr(0, fits ? count * each_bytes : 0);
    rest.remove_prefix(fits ? taken.size() : rest.size());
    return taken;
  };
  const auto take_word = [&] { return rest.size() < 8 ? 0 : load<std::uint64_t>(take(1, 8).data(), order); };
  const auto has = [&attribute](std::uint64_t part) { return (attribute.sample_type & part) != 0; };

  if (has(PERF_SAMPLE_CALLCHAIN)) chain = take(take_word(), 8);
  std::string_view raw;
  if (has(PERF_SAMPLE_RAW) && rest.size() >= 4) raw = take(4 + (load<std::uint32_t>(rest.data(), order) & 0xFFFFU), 1);
  if (attribute.has_raw_off_cpu_values()) {
    // Its own chain follows its size, the thread's ids and the time off the CPU.
    rest = raw;
    take(4 + 8 + 8, 1);
    chain = take(take_word(), 8);
    return;
  }
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    constexpr std::uint64_t with_counters = 1U << 19;
    const std::uint64_t count = take_word();
    if ((attribute.branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) take_word();
    const std::string_view branches = take(count, call_bytes);
    if ((attribute.branch_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) calls = branches;
    if ((attribute.branch_type & with_counters) != 0) take(count, 8);
  }
  if (has(PERF_SAMPLE_REGS_USER)) register_abi = take_word();
  if (register_abi != PERF_SAMPLE_REGS_ABI_NONE) registers = take(std::popcount(attribute.user_registers), 8);
  if (has(PERF_SAMPLE_STACK_USER)) {
    const std::string_view room = take(take_word(), 1);
    stack = room.substr(0, room.empty() ? 0 : take_word());
    is_stack_whole = stack.size() < room.size();
  }
}

}  // namespace tracebraid::perf
