#include "readers/perf/locator.hpp"

namespace tracebraid::perf {

Locator::Mapped Locator::code_at(Context context, std::uint64_t address) const {
  if (context == Context::kernel) return {&processes_->kernel(), address};
  if (context == Context::other || space_ == nullptr) return {nowhere_->code, 0};
  const auto [mapping, validity] = space_->find(address, time_);
  if (mapping == nullptr) return {nowhere_->code, 0, validity};
  return {mapping->code, address - mapping->begin + mapping->offset, validity};
}

Locator::Known Locator::look_up(Context context, std::uint64_t address) const {
  const auto [code, own_address, validity] = code_at(context, address);
  const symbols::Location* const shown = table_->location(*code, code->first_alike(own_address));
  // Here all cores share the work.
  if (code->prepare()) static_cast<void>(shown->frames());
  return {shown, nullptr, validity};
}

Locator::Known& Locator::known(Context context, std::uint64_t address) {
  constexpr std::size_t most_known = 1U << 19;
  const void* owner = context == Context::user ? space_ : nullptr;
  if (context == Context::kernel) owner = processes_;
  if (known_.size() == most_known) known_.clear();
  Known& entry = known_[{owner, address}];
  if (!entry.validity.holds_at(time_)) entry = look_up(context, address);
  validity_.narrow(entry.validity);
  return entry;
}

const symbols::Location* Locator::locate_exactly(std::uint64_t address) {
  Known& entry = known(Context::user, address);
  if (entry.exact == nullptr) {
    const Mapped mapped = code_at(Context::user, address);
    entry.exact = table_->location(*mapped.code, mapped.address);
  }
  return entry.exact;
}

}  // namespace tracebraid::perf
