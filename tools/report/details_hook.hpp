#pragma once

#include <tracebraid/registry.hpp>

namespace tracebraid::tools {

/// Adds the hook `finding_details`, which must be the last of its pass. It hands the page what the others have found
/// out:
///
/// - `finding_subjects(finding, host, tid, begin_ns, end_ns)`: what each finding is about.
/// - `path_pictures(host, tid, begin_ns, length_ns, picture)`: the `path_picture` of each case that has a path.
void add_details_hook(Registry& registry);

}  // namespace tracebraid::tools
