#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tracebraid/text.hpp>

#include "engine/support/limits.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::symbols {
namespace {

bool starts_threads(const Frame& frame) {
  constexpr std::array<std::string_view, 6> functions{
      "main", "_start", "start_thread", "runtime.goexit.abi0", "runtime.goexit", "runtime.mstart"};
  constexpr std::array<std::string_view, 5> libraries{"libc.so", "libc-", "libpthread", "libstdc++", "ld-"};
  const auto is_in = [&frame](std::string_view name) { return frame.module->name.starts_with(name); };
  return std::ranges::count(functions, frame.function) != 0 || std::ranges::any_of(libraries, is_in);
}

/// The first functions of a thread are the C library's, which often keeps no frame pointers. So a whole chain ends
/// anywhere in there, or just past it.
bool seems_cut(std::span<const Location* const> locations) {
  const auto is_in_kernel = [](const Location* location) { return location->code->module().is_kernel; };
  const auto is_nowhere = [](const Location* location) { return location->code->module().name == unknown_module; };
  while (!locations.empty() && is_in_kernel(locations.front())) locations = locations.subspan(1);
  if (locations.empty()) return false;
  const bool ends_nowhere = is_nowhere(locations.back());
  while (locations.size() > 1 && is_nowhere(locations.back())) locations = locations.first(locations.size() - 1);
  if (locations.size() == 1) return true;
  const auto is_start = [](const Location* location) { return starts_threads(location->frames().front()); };
  if (std::ranges::any_of(locations.last(std::min<std::size_t>(locations.size() - 1, 3)), is_start)) return false;
  return ends_nowhere || locations.back()->frames().front().is_named;
}

bool is_cut(std::span<const Location* const> locations, Ending ending) {
  if (ending == Ending::frame_pointers || ending == Ending::unknown) return seems_cut(locations);
  if (ending != Ending::no_rule) return ending != Ending::unremarkable;
  // The loader's entry has no rules, and no caller.
  const std::string_view outermost = locations.back()->frames().front().function;
  return outermost != "_start" && outermost != "_dl_start_user";
}

std::string advice_on(Ending ending) {
  switch (ending) {
    case Ending::frame_pointers:
      return "seem cut short, in code without frame pointers. Build it with -fno-omit-frame-pointer, or record with "
             "perf record --call-graph dwarf.";
    case Ending::unknown:
      return "seem cut short. Build with -fno-omit-frame-pointer, or record with perf record --call-graph dwarf,65528.";
    case Ending::recorder:
      return "are cut short where the recorder could not unwind them. Build with unwind tables.";
    case Ending::tracer_depth:
      return "are cut short at the greatest depth that the kernel records. Raise kernel.perf_event_max_stack with "
             "sysctl.";
    case Ending::our_depth:
      return "are " + limits::stack_depth.exceeded() + ", and have lost their outer frames.";
    case Ending::stack_copy:
      return "are cut short where the recorded copy of the stack ends. Record more of it, up to --call-graph "
             "dwarf,65528.";
    case Ending::no_rule:
      return "are cut short in code that cannot be unwound. Supply any missing files with --symfs, build with "
             "-fasynchronous-unwind-tables, or record with --call-graph fp.";
    case Ending::processor:
      return "have no callers in user space, since only 64-bit programs of x86 and ARM can be unwound. Record with "
             "--call-graph fp.";
    case Ending::unremarkable:
      break;
  }
  return {};
}

/// The subjects of the most frames first.
std::string list_of(const std::map<std::string, std::uint64_t>& subjects) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> names;
  for (const auto& [name, count] : subjects) names.push_back(name);
  std::ranges::stable_sort(names, std::greater{}, [&subjects](const std::string& name) { return subjects.at(name); });
  if (names.size() > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("and {} more", subjects.size() - most_named));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

std::vector<std::string> StackTable::notes(std::span<const StackCount> used) const {
  absl::flat_hash_map<const Code*, std::uint64_t> unnamed;
  std::map<Ending, std::uint64_t> cut;
  std::uint64_t total = 0;
  for (const auto& [id, count] : used) {
    const Stack& one = stack(id);
    total += count;
    if (is_cut(one.locations, one.ending)) cut[one.ending] += count;
    for (const Location* location : std::span{one.locations}.subspan(one.surely_named)) {
      if (!location->frames().front().is_named) unnamed[location->code] += count;
    }
  }
  std::map<std::string_view, std::map<std::string, std::uint64_t>> lacks;
  for (const auto& [code, count] : unnamed) {
    if (const auto [note, subject] = code->lack(); !note.empty()) lacks[note][subject] += count;
  }
  std::vector<std::string> notes;
  for (const auto& [note, subjects] : lacks) notes.push_back(fmt::format(fmt::runtime(note), list_of(subjects)));
  for (const auto& [ending, count] : cut)
    notes.push_back(fmt::format("{} of {} stacks {}", format_count(count), format_count(total), advice_on(ending)));
  return notes;
}

}  // namespace tracebraid::symbols
