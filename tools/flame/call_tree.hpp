#pragma once

#include <span>
#include <tracebraid/json.hpp>
#include <tracebraid/profile.hpp>

namespace tracebraid::tools {

/// Writes the object that the script's `flameGraph` draws: the tree of one profile, or of an earlier and a later one.
/// If it has more than `most_frames`, each frame's lightest callees are joined into one, so all weights stay exact.
void write_call_tree(JsonWriter& json, std::span<const Profile> profiles, std::size_t most_frames);

}  // namespace tracebraid::tools
