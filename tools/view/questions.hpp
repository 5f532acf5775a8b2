#pragma once

#include "tools/timeline/timeline.hpp"
#include "tools/view/server.hpp"

namespace tracebraid::tools {

/// What a served page holds of the timeline: its outline, and its first rows for the whole time.
std::string served_timeline(const timeline::Timeline& timeline);

/// Answers `boxes/BEGIN/END/ROW,ROW...`, `path/BEGIN/END/ROW` and `events/BEGIN/END/ROW`, with times as the page has
/// them.
Answer answer_question(const timeline::Timeline& timeline, std::string_view target, const std::stop_token& stop);

}  // namespace tracebraid::tools
