#pragma once

#include <tracebraid/open_live.hpp>

namespace tracebraid::live {

std::unique_ptr<LiveSource> open_pipe(const std::filesystem::path& path, const OpenOptions& options);

/// What a source gives that has all its events at once.
LiveSource::Progress whole_recording(TraceSet traces, const LiveOptions& options);

/// `Trace::live_span`. While a source goes on it reaches past what is complete, so that no pass takes itself for the
/// last.
inline TimeRange live_span_of(TimeRange complete, bool has_ended) {
  return {complete.begin, has_ended ? complete.end : complete.end + Time{1}};
}

}  // namespace tracebraid::live
