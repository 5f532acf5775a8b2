#pragma once

#include "tools/timeline/timeline.hpp"

namespace tracebraid::timeline {

/// The timeline of a page that has no server, as JSON of about `room_bytes` at most. It has all that fits exactly, the
/// rest as a summary, and then the surroundings and the paths of the worst cases in `results`.
std::string embedded_timeline(const Timeline& timeline, const Results& results, std::size_t room_bytes);

}  // namespace tracebraid::timeline
