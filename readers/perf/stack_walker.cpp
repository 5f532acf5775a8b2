#include "readers/perf/stack_walker.hpp"

#include <array>
#include <bit>
#include <span>

#include "readers/symbols/unwinder.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tracebraid::perf {
namespace {

using symbols::Ending;

/// How perf numbers a processor's registers, in the kernel's `perf_regs.h`.
struct RegisterFile {
  symbols::Processor processor;
  unsigned instruction_pointer;
  std::span<const std::uint8_t> by_dwarf_number;
};

const RegisterFile* register_file_of(std::string_view architecture) {
  static constexpr std::array<std::uint8_t, 17> x86_numbers{0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
  static constexpr std::array<std::uint8_t, 32> arm_numbers{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  static constexpr RegisterFile x86{{7, 6, ~std::uint64_t{0}}, 8, x86_numbers};
  static constexpr RegisterFile arm{{31, 29, (std::uint64_t{1} << 48) - 1}, 32, arm_numbers};
  if (architecture == "x86_64") return &x86;
  return architecture == "aarch64" || architecture == "arm64" ? &arm : nullptr;
}

Context context_marked_by(std::uint64_t word) {
  if (word == PERF_CONTEXT_KERNEL) return Context::kernel;
  return word == PERF_CONTEXT_USER ? Context::user : Context::other;
}

Context context_of_sample(unsigned flags) {
  const unsigned mode = flags & PERF_RECORD_MISC_CPUMODE_MASK;
  if (mode == PERF_RECORD_MISC_KERNEL) return Context::kernel;
  return mode == PERF_RECORD_MISC_USER ? Context::user : Context::other;
}

}  // namespace

Ending StackWalker::add_chain(const Attribute& attribute, std::string_view chain, Context context) {
  // The first address of each context is where it was left. The others are return addresses, and so lie past their
  // calls.
  std::uint64_t back = 0;
  std::size_t depth = 0;
  for (std::size_t offset = 0; offset < chain.size(); offset += 8) {
    const auto word = load<std::uint64_t>(&chain[offset], order_);
    if (word >= PERF_CONTEXT_MAX) {
      context = context_marked_by(word);
      back = 0;
      continue;
    }
    ++depth;
    if (word == 0) continue;
    const symbols::Location* const location = locator_.locate(context, word - std::exchange(back, 1));
    // A register that is no frame pointer can lead through any amount of data.
    if (location != locator_.nowhere() || locations_.empty() || locations_.back() != locator_.nowhere())
      locations_.push_back(location);
  }
  if (depth == attribute.most_frames && !locations_.empty() && locations_.back() != locator_.nowhere())
    return Ending::tracer_depth;
  return context == Context::user ? Ending::frame_pointers : Ending::unremarkable;
}

Ending StackWalker::unwind(const Attribute& attribute, const CallerParts& parts) {
  using Step = symbols::Unwinder::Step;
  const RegisterFile* const file = register_file_of(architecture_);
  if (file == nullptr || order_ != ByteOrder::little) return Ending::processor;
  const auto value_of = [&](unsigned number) {
    const std::uint64_t bit = std::uint64_t{1} << number;
    const std::size_t place = std::popcount(attribute.user_registers & (bit - 1));
    return (attribute.user_registers & bit) != 0 ? load<std::uint64_t>(&parts.registers[8 * place], order_) : 0;
  };
  std::array<std::uint64_t, symbols::UnwindRule::register_count> registers{};
  std::ranges::transform(file->by_dwarf_number, registers.begin(), value_of);
  symbols::Unwinder unwinder{file->processor, registers, value_of(file->instruction_pointer), parts.stack};
  // Kernel threads that serve a process have its registers, all zero.
  if (unwinder.address() == 0) return Ending::unremarkable;

  locations_.push_back(locator_.locate(Context::user, unwinder.address()));
  if (parts.register_abi != PERF_SAMPLE_REGS_ABI_64) return Ending::processor;
  while (locations_.size() <= limits::stack_depth.most) {
    const symbols::Location& location = *locator_.locate_exactly(unwinder.address());
    const auto& rule = location.unwind_rule();
    if (!rule && location.code->is_missing()) return Ending::no_rule;
    const Step step = rule ? unwinder.step(*rule) : unwinder.step_by_frame_pointer();
    if (step == Step::outermost) break;
    if (step != Step::done)
      return step == Step::past_copy && !parts.is_stack_whole ? Ending::stack_copy : Ending::no_rule;
    const symbols::Location* const caller = locator_.locate(Context::user, unwinder.address());
    if (caller == locator_.nowhere()) return Ending::no_rule;
    locations_.push_back(caller);
  }
  return Ending::unremarkable;
}

/// The processor's list takes the place of the user's part of the chain, all but its first address.
void StackWalker::add_calls(std::string_view calls) {
  const auto is_in_user = [](const symbols::Location* location) { return !location->code->module().is_kernel; };
  if (const auto first = std::ranges::find_if(locations_, is_in_user); first != locations_.end()) {
    locations_.erase(first + 1, locations_.end());
  } else {
    locations_.push_back(locator_.locate(Context::user, load<std::uint64_t>(&calls[8], order_)));
  }
  for (std::size_t offset = 0; offset < calls.size(); offset += CallerParts::call_bytes)
    locations_.push_back(locator_.locate(Context::user, load<std::uint64_t>(&calls[offset], order_)));
}

StackId StackWalker::read_stack(const Attribute& attribute, std::string_view sample, const CallerParts& parts,
                                Context context) {
  locations_.clear();
  Ending ending = add_chain(attribute, parts.chain, context);
  const bool has_user_part = ending == Ending::frame_pointers && !locations_.empty();
  if (!has_user_part && !parts.registers.empty() && (attribute.sample_type & PERF_SAMPLE_STACK_USER) != 0)
    ending = unwind(attribute, parts);
  if (locations_.empty() && attribute.ip_offset != 0) {
    locations_.push_back(locator_.locate(context, load<std::uint64_t>(&sample[attribute.ip_offset], order_)));
    if (ending == Ending::frame_pointers) ending = Ending::unremarkable;
  }
  if (!parts.calls.empty()) {
    add_calls(parts.calls);
    ending = Ending::unremarkable;
  }
  return table_->intern(locations_, ending, recent_);
}

// Samples repeat few lists of callers, and differ mostly in where they are within the innermost function. So only that
// address is located, and the rest of the chain is known by its digest.
StackId StackWalker::walk(const Attribute& attribute, std::string_view sample, unsigned flags,
                          const symbols::AddressSpace* space, std::uint64_t time) {
  locator_.enter(space, time);
  const CallerParts parts{attribute, sample, order_};
  const bool is_only_chain = parts.chain.size() >= 16 && parts.registers.empty() && parts.calls.empty();
  const std::uint64_t mark = is_only_chain ? load<std::uint64_t>(parts.chain.data(), order_) : 0;
  const std::uint64_t first = is_only_chain ? load<std::uint64_t>(&parts.chain[8], order_) : 0;
  if (mark < PERF_CONTEXT_MAX || first == 0 || first >= PERF_CONTEXT_MAX)
    return read_stack(attribute, sample, parts, context_of_sample(flags));

  const auto innermost = reinterpret_cast<std::uintptr_t>(locator_.locate(context_marked_by(mark), first));
  const XXH128_hash_t callers = XXH3_128bits(parts.chain.data() + 16, parts.chain.size() - 16);
  const std::array<std::uint64_t, 6> all{
      callers.low64, callers.high64, mark, innermost, reinterpret_cast<std::uintptr_t>(space), attribute.most_frames};
  const XXH128_hash_t hash = XXH3_128bits(all.data(), sizeof all);
  ChainCache::Entry& known = chains_.entry(hash.high64, hash.low64);
  if (!known.validity.holds_at(time)) {
    known.stack = static_cast<std::uint32_t>(read_stack(attribute, sample, parts, Context::other));
    known.validity = locator_.validity();
  }
  return StackId{known.stack};
}

}  // namespace tracebraid::perf
