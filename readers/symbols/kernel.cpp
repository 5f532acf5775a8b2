#include "readers/symbols/kernel.hpp"

#include <fmt/core.h>

#include <charconv>

#include "engine/decode/walker.hpp"
#include "readers/common/kernel_symbols.hpp"
#include "readers/symbols/build_id.hpp"

namespace tracebraid::symbols {
namespace {

constexpr std::string_view no_kallsyms_note =
    "The frames of {} have no names. Copy /proc/kallsyms on the recorded machine, as root and before it restarts, and "
    "give the copy with --kallsyms.";
constexpr std::string_view other_kallsyms_note =
    "The kernel's frames have no names, since {} is of another kernel or another boot, or was copied without the right "
    "to see addresses. Copy /proc/kallsyms on the recorded machine, as root and before it restarts, and give the copy "
    "with --kallsyms.";

/// Where "ffffffff81000000 T _text" puts that symbol, or 0.
std::uint64_t address_in(std::string_view text, const std::string& symbol) {
  const std::size_t name = text.find(" " + symbol + "\n");
  if (name == std::string_view::npos) return 0;
  std::uint64_t address = 0;
  std::from_chars(text.begin() + (text.rfind('\n', name) + 1), text.end(), address, 16);
  return address;
}

std::string running_kernel_id() {
  constexpr std::size_t header_bytes = 12;
  constexpr std::uint32_t build_id_type = 3;
  const std::string notes = read_symbol_file("/sys/kernel/notes");
  for (std::string_view rest = notes; rest.size() >= header_bytes;) {
    const auto word = [&rest](std::size_t index) { return load<std::uint32_t>(&rest[4 * index], native_order); };
    const std::size_t contents = std::min<std::size_t>(header_bytes + align_up(word(0), 4), rest.size());
    if (word(2) == build_id_type && rest.substr(header_bytes).starts_with("GNU"))
      return build_id_text(rest.substr(contents, word(1)));
    rest.remove_prefix(std::min<std::size_t>(contents + align_up(word(1), 4), rest.size()));
  }
  return {};
}

}  // namespace

Kernel::Kernel(KernelIdentity identity, const FileSearch& search, const OpenOptions& options)
    : Code{{std::string{kernel_module}, std::string{kernel_module}, identity.build_id, true}},
      identity_{std::move(identity)},
      search_{&search},
      given_{options.kallsyms} {}

std::optional<Kernel::Table> Kernel::fit(std::string text, bool is_same_build, bool is_vouched_for) const {
  const bool has_anchor = identity_.anchor_address != 0;
  const std::uint64_t address = has_anchor ? address_in(text, identity_.anchor) : 0;
  const bool fits =
      has_anchor ? address == identity_.anchor_address || (is_same_build && address != 0) : is_vouched_for;
  if (!fits) return std::nullopt;
  const auto shared = std::make_shared<std::string>(std::move(text));
  return Table{kernel_symbols([shared] { return std::move(*shared); }), address - identity_.anchor_address};
}

const Kernel::Table& Kernel::table() const {
  return table_.get([this] {
    if (!given_.empty())
      return fit(read_symbol_file(given_), false, true).value_or(Table{.lack = {other_kallsyms_note, given_}});
    const Lack lack{no_kallsyms_note, "the kernel"};
    if (identity_.symbols) return Table{.symbols = identity_.symbols};
    const bool has_id = !identity_.build_id.empty();
    if (has_id ? is_same_build(identity_.build_id, running_kernel_id()) : search_->is_from_this_machine()) {
      if (auto running = fit(read_symbol_file("/proc/kallsyms"), has_id, false)) return *running;
    }
    for (const auto& path : search_->cached_kallsyms(identity_.build_id)) {
      if (auto cached = fit(read_symbol_file(path), true, false)) return *cached;
    }
    return Table{.lack = lack};
  });
}

std::optional<SymbolTable::Symbol> Kernel::symbol(std::uint64_t address) const {
  const auto& [symbols, shift, lack] = table();
  const auto found = symbols ? symbols->find(address + shift) : std::nullopt;
  return found && shift != 0 && !found->module.empty() ? std::nullopt : found;
}

std::vector<Frame> Kernel::frames(std::uint64_t address) const {
  auto found = symbol(address).value_or(SymbolTable::Symbol{});
  // Even a kernel that is always loaded at one address may put its modules elsewhere in another boot.
  const auto recorded = identity_.modules.find(found.module);
  if (recorded != identity_.modules.end() && !recorded->second.contains(address)) found = {};
  // This is the padding before a function, and so the byte before an interrupted first instruction.
  if (constexpr std::string_view padding = "__pfx_"; found.name.starts_with(padding))
    found.name.remove_prefix(padding.size());
  Frame frame = frame_named(found.name, address);
  if (!found.module.empty()) {
    const std::scoped_lock lock{mutex_};
    frame.module =
        &modules_.try_emplace(found.module, module_at(fmt::format("[{}]", found.module), true)).first->second;
  }
  return {frame};
}

}  // namespace tracebraid::symbols
