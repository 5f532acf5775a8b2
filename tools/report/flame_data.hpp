#pragma once

#include <tracebraid/json.hpp>
#include <tracebraid/profile.hpp>

namespace tracebraid::tools {

/// Adds `flame` to the page's open object, if the profile has stacks: as much of its tree as a report has room for.
void write_flame(JsonWriter& json, const Profile& profile);

}  // namespace tracebraid::tools
