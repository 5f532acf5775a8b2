#include "tools/export/names.hpp"

#include <utility>

#include "tools/export/packets.hpp"

namespace tracebraid::tools::perfetto {

void InternedNames::intern(std::uint32_t machine, Number kind, std::string_view name, NameCache& cache) {
  OfMachine& own = machines_[machine];
  if (std::exchange(own.part, part_) != part_) {
    own.clears = true;
    own.events.last_id = own.arguments.last_id = 0;
  }
  OfKind& known = kind == interned_data::event_names ? own.events : own.arguments;
  if (cache.name == nullptr || cache.machine != machine)
    cache = {&known.names[absl::string_view{name.data(), name.size()}], machine};
  if (cache.name->part == part_) return;
  *cache.name = {part_, ++known.last_id};
  Message all{own.definitions};
  Message entry{all, kind};
  entry.add_uint32(interned_name::id, cache.name->id);
  add_text(entry, interned_name::name, name);
}

void InternedNames::write_definitions(std::string& out) {
  for (auto& [machine, names] : machines_) {
    if (names.definitions.empty()) continue;
    append_packet(out, machine, [&own = names](Message& message) {
      if (own.clears) message.add_uint32(packet::sequence_flags, packet::incremental_state_cleared);
      message.add_message(packet::interned_data, own.definitions);
    });
    names.clears = false;
    names.definitions.clear();
  }
}

}  // namespace tracebraid::tools::perfetto
