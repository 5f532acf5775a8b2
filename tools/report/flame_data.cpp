#include "tools/report/flame_data.hpp"

#include "tools/flame/call_tree.hpp"

namespace tracebraid::tools {

void write_flame(JsonWriter& json, const Profile& profile) {
  constexpr std::size_t room_bytes = 250'000;
  if (profile.stacks.empty()) return;
  // A frame takes some 20 bytes, but the names of templates can take far more.
  std::string tree;
  for (std::size_t most_frames = room_bytes / 16; tree.empty() || (tree.size() > room_bytes && most_frames != 0);
       most_frames /= 2) {
    tree.clear();
    JsonWriter attempt{tree};
    write_call_tree(attempt, {&profile, 1}, most_frames);
  }
  json.key("flame").raw(tree);
}

}  // namespace tracebraid::tools
