#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tracebraid/files.hpp>
#include <tracebraid/trace.hpp>

namespace tracebraid::live {

/// Where a piece of a pipe lies.
struct PieceFile {
  std::shared_ptr<const TemporaryPath> path;
  std::uint64_t size_bytes = 0;
  std::uint64_t head_bytes = 0;    ///< These repeat what earlier pieces said.
  std::uint64_t offset_bytes = 0;  ///< In the pipe, of what follows them.

  [[nodiscard]] std::uint64_t in_pipe(std::uint64_t offset) const {
    return offset_bytes + offset - std::min(offset, head_bytes);
  }
};

/// The latest pieces of a pipe, each opened once, and joined into one trace as often as needed.
///
/// Types that are alike become one, and so do the tracefiles of one CPU. A block is still decoded by its own piece.
class Pieces {
 public:
  struct Piece {
    PieceFile file;
    TraceSet traces{};  ///< With one trace, or none.
    TimeRange times{};
    std::vector<std::uint32_t> types{};  ///< The joined type of each of its own.
  };

  /// `trace` is what the reader made of the file, if anything. Gaps that it could not place go after `answered`.
  const Piece& add(PieceFile file, std::optional<Trace> trace, Time answered, bool is_last);
  void drop_oldest();

  [[nodiscard]] const std::deque<std::shared_ptr<const Piece>>& all() const { return pieces_; }
  [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }
  /// Of all events that there ever were. Nothing before the first.
  [[nodiscard]] std::optional<TimeRange> span() const { return span_; }
  /// With the notes of the pieces that reach past `answered`. There must have been an event.
  [[nodiscard]] Trace joined(Time answered) const;

 private:
  /// Tracefiles win ties in this order: by the number after the "+" of their names, the CPU and the channel. The last
  /// number tells apart those of pieces that overlap in time.
  using Rank = std::tuple<unsigned, std::optional<unsigned>, std::string, unsigned>;
  struct Stream {
    std::string name;
    Time recorded_since = earliest;
    Time last_time = earliest;
    std::deque<std::pair<const Piece*, const Tracefile*>> parts{};
  };

  void place_gaps(Trace& trace, const Piece& piece, Time answered, bool is_last) const;
  std::uint32_t joined_type(const EventType& type);
  void join(const Piece& piece, const Tracefile& tracefile);

  std::deque<std::shared_ptr<const Piece>> pieces_;
  std::uint64_t size_bytes_ = 0;
  std::optional<TimeRange> span_;
  std::optional<Trace> described_;  ///< As the first piece has it, with the types of all.
  std::multimap<std::string, std::uint32_t> types_by_name_;
  std::map<Rank, Stream> streams_;
};

}  // namespace tracebraid::live
