#pragma once

#include <atomic>
#include <future>

#include "readers/common/pipe_input.hpp"
#include "readers/live/cutter.hpp"
#include "readers/live/pieces.hpp"

namespace tracebraid::live {

struct WrittenPiece {
  PieceFile file;
  std::uint64_t lines_before = 0;
  Time complete_until = earliest;
  bool is_full = false;  ///< It was cut for its size, so more is probably waiting.
  bool is_last = false;
  bool ends_pipe = false;  ///< It is the last because the pipe has ended, and not for a request or a failure.
  std::optional<Gap> failure{};
};

/// Writes a pipe to temporary files, a piece at a time.
///
/// It is never more than one piece ahead. So if the pass falls behind, the pipe fills, and the recorder waits or counts
/// what it loses.
class PieceWriter {
 public:
  /// The arguments must outlive it.
  PieceWriter(PipeInput& input, Cutter& cutter, const TemporaryFolder& folder)
      : input_{&input}, cutter_{&cutter}, folder_{&folder} {}
  PieceWriter(const PieceWriter&) = delete;
  PieceWriter& operator=(const PieceWriter&) = delete;
  ~PieceWriter() { is_abandoned_ = true; }

  WrittenPiece next(const LiveSource::Request& request);

 private:
  using WallClock = std::chrono::steady_clock;

  WrittenPiece write_piece(const LiveSource::Request& request);
  void fill(const LiveSource::Request& request, WrittenPiece& piece, const Cutter::Write& write);

  PipeInput* input_;
  Cutter* cutter_;
  const TemporaryFolder* folder_;
  std::uint64_t piece_count_ = 0;
  std::uint64_t taken_bytes_ = 0;
  WallClock::time_point last_read_, last_cut_;
  std::optional<WallClock::time_point> stopped_since_;
  std::atomic<bool> is_abandoned_ = false;
  std::future<WrittenPiece> ahead_;  ///< Last, so that its thread ends before the rest goes.
};

/// A pipe that gives nothing for so long is quiet.
inline constexpr std::chrono::milliseconds quiet_time{50};
/// The most that are kept, since each may hold a descriptor.
inline constexpr std::size_t most_pieces = 400;

}  // namespace tracebraid::live
