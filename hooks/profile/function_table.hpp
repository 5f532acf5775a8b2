#pragma once

#include <tracebraid/profile.hpp>

namespace tracebraid::hooks {

/// Adds the table `functions`, and a finding on the heaviest. `needs` is what to record, if the traces have no stacks.
void write_functions(const Profile& profile, std::string_view needs, Results& results);

}  // namespace tracebraid::hooks
