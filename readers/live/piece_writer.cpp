#include "readers/live/piece_writer.hpp"

#include <fmt/core.h>

#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"

namespace tracebraid::live {
namespace {

using namespace std::chrono_literals;

/// While bytes keep coming, a piece that could be answered grows for this long, since a larger one costs less.
constexpr auto longest_gathering = 100ms;
/// Ctrl-C reaches the recorder too, which then writes what it holds.
constexpr auto time_to_drain = 500ms;

}  // namespace

WrittenPiece PieceWriter::next(const LiveSource::Request& request) {
  WrittenPiece piece = ahead_.valid() ? ahead_.get() : write_piece(request);
  // In a flood, copying from the pipe is a third of the work, and would leave all other cores idle.
  if (piece.is_full && !piece.is_last)
    ahead_ = std::async(std::launch::async, [this, request] { return write_piece(request); });
  return piece;
}

WrittenPiece PieceWriter::write_piece(const LiveSource::Request& request) {
  const std::string name = fmt::format("piece-{:012}", piece_count_++);
  std::ofstream out = folder_->create(name);
  WrittenPiece piece{{std::make_shared<const TemporaryPath>(folder_->path() / name), 0, 0, taken_bytes_},
                     cutter_->line_count,
                     cutter_->complete_until};
  Unpacker unpacker{limits::unpacked_size.most};
  const Cutter::Write write = [&](std::string_view bytes) {
    unpacker.write(out, bytes);
    piece.file.size_bytes += bytes.size();
  };
  write(cutter_->head());
  piece.file.head_bytes = piece.file.size_bytes;
  cutter_->has_events = false;
  try {
    fill(request, piece, write);
    piece.ends_pipe = input_->has_ended();
  } catch (const Error& error) {
    piece.failure = damage_to(input_->name(), taken_bytes_, error.what());
    piece.is_last = true;
  }
  write(cutter_->tail());
  // The reader reports a record that is cut short.
  if (piece.ends_pipe) write(input_->pending());
  piece.complete_until = cutter_->complete_until;
  return piece;
}

void PieceWriter::fill(const LiveSource::Request& request, WrittenPiece& piece, const Cutter::Write& write) {
  const std::uint64_t most_bytes = 16 * limits::mebibyte * std::clamp(default_threads(), 2U, 8U);
  // So that the kept time fits in the pieces that can be kept.
  const Time least_age = request.every ? std::max(request.keep, *request.every) / std::int64_t{most_pieces / 2} : 20ms;
  // A file that is piped in should get the chance to come whole.
  const auto pause_in_flood = piece_count_ == 1 ? quiet_time : 1ms;
  const Time wanted = std::max(request.wanted, piece.complete_until + Time{1});
  std::optional<WallClock::time_point> ready_since;
  for (bool has_more = true;; has_more = input_->read(ready_since ? pause_in_flood : quiet_time)) {
    const auto now = WallClock::now();
    if (has_more) last_read_ = now;
    if (request.stop.stop_requested() && !stopped_since_) stopped_since_ = now;
    piece.is_last = input_->has_ended() || is_abandoned_ || (stopped_since_ && now - *stopped_since_ > time_to_drain);
    const auto pause = now - last_read_ >= quiet_time || piece.is_last ? Cutter::Pause::quiet : Cutter::Pause::none;
    const std::size_t taken = cutter_->take(input_->pending(), input_->has_ended() ? Cutter::Pause::end : pause, write);
    input_->drop(taken);
    taken_bytes_ += taken;

    if (!ready_since && cutter_->complete_until >= wanted) ready_since = now;
    const bool is_due =
        ready_since && now - last_cut_ >= least_age && (!has_more || now - *ready_since > longest_gathering);
    piece.is_full = piece.file.size_bytes - piece.file.head_bytes >= most_bytes;
    if (!piece.is_last && !is_due && !piece.is_full) continue;
    last_cut_ = now;
    return;
  }
}

}  // namespace tracebraid::live
