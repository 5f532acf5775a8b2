#include "readers/perf/stack_walker.hpp"

#include <array>
#include <bit>
#include <span>

#include "readers/symbols/unwinder.hpp"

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

}  // namespace

StackWalker::StackWalker(const Processes& processes, const symbols::Code& nowhere, symbols::StackTable& table,
                         std::string_view architecture, ByteOrder order)
    : processes_{&processes},
      table_{&table},
      nowhere_{table.location(nowhere, 0)},
      architecture_{architecture},
      order_{order} {}

StackWalker::Known StackWalker::look_up(Context context, std::uint64_t address) {
  if (context == Context::kernel)
    return {processes_, address, 0, ~std::uint64_t{0}, table_->location(processes_->kernel(), address)};
  const auto [mapping, since, until] = space_->find(address, time_);
  return {space_, address, since, until,
          mapping != nullptr ? table_->location(*mapping->code, address - mapping->begin + mapping->offset) : nowhere_};
}

inline const symbols::Location* StackWalker::locate(Context context, std::uint64_t address) {
  const void* const space = context == Context::kernel ? static_cast<const void*>(processes_) : space_;
  if (space == nullptr || context == Context::other) return nowhere_;
  const std::uint64_t hash = (address ^ reinterpret_cast<std::uintptr_t>(space)) * 0x9E37'79B9'7F4A'7C15;
  Known& known = known_[(hash >> 40) & (known_.size() - 1)];
  if (known.address != address || known.space != space || time_ < known.since || time_ >= known.until) [[unlikely]] {
    known = look_up(context, address);
  }
  return known.location;
}

Ending StackWalker::add_chain(const Attribute& attribute, std::string_view chain, Context context) {
  // The first address of each context is where it was left. The others are return addresses, and so lie past their
  // calls.
  std::uint64_t back = 0;
  std::size_t depth = 0;
  for (std::size_t offset = 0; offset < chain.size(); offset += 8) {
    const auto word = load<std::uint64_t>(&chain[offset], order_);
    if (word >= PERF_CONTEXT_MAX) {
      context = Context::other;
      if (word == PERF_CONTEXT_KERNEL) context = Context::kernel;
      if (word == PERF_CONTEXT_USER) context = Context::user;
      back = 0;
      continue;
    }
    ++depth;
    if (word == 0) continue;
    const symbols::Location* const location = locate(context, word - std::exchange(back, 1));
    // A register that is no frame pointer can lead through any amount of data.
    if (location != nowhere_ || locations_.empty() || locations_.back() != nowhere_) locations_.push_back(location);
  }
  if (depth == attribute.most_frames && !locations_.empty() && locations_.back() != nowhere_)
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

  locations_.push_back(locate(Context::user, unwinder.address()));
  if (parts.register_abi != PERF_SAMPLE_REGS_ABI_64) return Ending::processor;
  while (locations_.size() <= limits::stack_depth.most) {
    const symbols::Location& location = *locations_.back();
    const auto& rule = location.unwind_rule();
    if (!rule && location.code->is_missing()) return Ending::no_rule;
    const Step step = rule ? unwinder.step(*rule) : unwinder.step_by_frame_pointer();
    if (step == Step::outermost) break;
    if (step != Step::done)
      return step == Step::past_copy && !parts.is_stack_whole ? Ending::stack_copy : Ending::no_rule;
    const symbols::Location* const caller = locate(Context::user, unwinder.address());
    if (caller == nowhere_) return Ending::no_rule;
    locations_.push_back(caller);
  }
  return Ending::unremarkable;
}

StackId StackWalker::walk(const Attribute& attribute, std::string_view sample, unsigned flags, std::int32_t pid,
                          std::uint64_t time) {
  space_ = processes_->spaces().of(pid, time);
  time_ = time;
  locations_.clear();
  const unsigned mode = flags & PERF_RECORD_MISC_CPUMODE_MASK;
  Context context = mode == PERF_RECORD_MISC_KERNEL ? Context::kernel : Context::other;
  if (mode == PERF_RECORD_MISC_USER) context = Context::user;

  const CallerParts parts{attribute, sample, order_};
  Ending ending = add_chain(attribute, parts.chain, context);
  const bool has_user_part = ending == Ending::frame_pointers && !locations_.empty();
  if (!has_user_part && !parts.registers.empty() && (attribute.sample_type & PERF_SAMPLE_STACK_USER) != 0)
    ending = unwind(attribute, parts);
  if (locations_.empty() && attribute.ip_offset != 0) {
    locations_.push_back(locate(context, load<std::uint64_t>(&sample[attribute.ip_offset], order_)));
    if (ending == Ending::frame_pointers) ending = Ending::unremarkable;
  }
  if (!parts.calls.empty()) {
    // The processor's list takes the place of the user's part of the chain, all but its first address.
    const auto is_in_user = [](const symbols::Location* location) { return !location->code->module().is_kernel; };
    const auto first = std::ranges::find_if(locations_, is_in_user);
    if (first != locations_.end()) {
      locations_.erase(first + 1, locations_.end());
    } else {
      locations_.push_back(locate(Context::user, load<std::uint64_t>(&parts.calls[8], order_)));
    }
    for (std::size_t offset = 0; offset < parts.calls.size(); offset += 24)
      locations_.push_back(locate(Context::user, load<std::uint64_t>(&parts.calls[offset], order_)));
    ending = Ending::unremarkable;
  }
  return table_->intern(locations_, ending, recent_);
}

}  // namespace tracebraid::perf
