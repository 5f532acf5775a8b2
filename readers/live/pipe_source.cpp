#include <fmt/core.h>

#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/pipe.hpp"
#include "readers/live/cutter.hpp"
#include "readers/live/pieces.hpp"
#include "readers/live/sources.hpp"

namespace tracebraid::live {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using WallClock = std::chrono::steady_clock;

constexpr auto quiet_time = 50ms;
/// While bytes keep coming, a piece that could be answered grows for this long, since a larger one costs less.
constexpr auto longest_gathering = 100ms;
/// Ctrl-C reaches the recorder too, which then writes what it holds.
constexpr auto time_to_drain = 500ms;
/// Each may hold a descriptor.
constexpr std::size_t most_pieces = 400;

/// Writes a pipe to temporary files, a piece at a time, and keeps the latest.
///
/// It reads only while it is asked to wait. If the pass falls behind, the pipe fills, and the recorder waits or counts
/// what it loses.
class PipeSource final : public LiveSource {
 public:
  PipeSource(fs::path path, OpenOptions options) : path_{std::move(path)}, options_{std::move(options)} {}

  Progress wait(const Request& request) override {
    if (!cutter_ && !recognise(request)) return open_whole(copy_pipe(input_, may_start_trace), request);
    while (true) {
      drop_old_pieces(request);
      const bool is_first = file_count_ == 0;
      PieceFile file = fill_piece(request);
      if (is_first && input_.has_ended() && !failure_) {
        const auto path = pieces_.add(std::move(file), std::nullopt, earliest, true).file.path;
        return open_whole({path, &path->path()}, request);
      }
      auto trace = open_piece(file);
      const Pieces::Piece& piece = pieces_.add(std::move(file), std::move(trace), request.answered, has_ended_);
      if (pieces_.span() || has_ended_) return progress(piece, request);
    }
  }

  [[nodiscard]] std::optional<std::string> saved_ending() const override {
    return cutter_ ? std::optional{cutter_->ending()} : std::nullopt;
  }

  [[nodiscard]] std::uint64_t save(const fs::path& path) const override {
    std::ofstream out{path, std::ios::binary};
    for (const auto& piece : pieces_.all()) {
      std::ifstream in{piece->file.path->path(), std::ios::binary};
      if (piece != pieces_.all().front()) in.seekg(static_cast<std::streamoff>(piece->file.head_bytes));
      if (in.peek() != std::ifstream::traits_type::eof()) out << in.rdbuf();
    }
    out.close();
    if (!out) throw FileError{path, std::generic_category().message(errno)};
    return fs::file_size(path);
  }

 private:
  /// Reads until the start shows a format that can be cut. Returns false if it shows none.
  bool recognise(const Request& request) {
    std::size_t judged_bytes = 0;
    while (true) {
      const bool has_more = input_.read(quiet_time);
      const std::string_view start = input_.pending();
      const bool is_all = input_.has_ended() || start.size() > 2 * limits::text_title.most;
      if (start.size() > judged_bytes && (!has_more || is_all || start.size() > 2 * judged_bytes)) {
        judged_bytes = start.size();
        cutter_ = perf_cutter(start, folder_);
        const TemporaryPath file{folder_.path() / "start"};
        folder_.create("start") << start.substr(0, input_.has_ended() ? start.size() : start.rfind('\n') + 1);
        if (!cutter_) cutter_ = text_cutter(file.path(), options_, request.every.has_value());
      }
      if (cutter_ || is_all) return cutter_ != nullptr;
      if (request.stop.stop_requested()) throw FileError{input_.name(), "stopped before the first event came"};
    }
  }

  Progress open_whole(std::shared_ptr<const fs::path> copy, const Request& request) const {
    (*options_.pipe_copies)[path_] = std::move(copy);
    return whole_recording(open({path_}, options_), request);
  }

  PieceFile fill_piece(const Request& request) {
    const std::string name = fmt::format("piece-{:012}", file_count_++);
    std::ofstream out = folder_.create(name);
    PieceFile file{std::make_shared<const TemporaryPath>(folder_.path() / name), 0, 0, taken_bytes_};
    Unpacker unpacker{limits::unpacked_size.most};
    const Cutter::Write write = [&](std::string_view bytes) {
      unpacker.write(out, bytes);
      file.size_bytes += bytes.size();
    };
    write(cutter_->head());
    file.head_bytes = file.size_bytes;
    cutter_->has_events = false;
    try {
      read_piece(request, file, write);
    } catch (const Error& error) {
      failure_ = damage_to(input_.name(), taken_bytes_, error.what());
      has_ended_ = true;
    }
    write(cutter_->tail());
    // The reader reports a record that is cut short.
    if (input_.has_ended()) write(input_.pending());
    return file;
  }

  void read_piece(const Request& request, const PieceFile& file, const Cutter::Write& write) {
    const std::uint64_t most_bytes = 4 * limits::mebibyte * std::clamp(default_threads(), 2U, 16U);
    // So that the kept time fits in the pieces that can be kept.
    const Time least_age =
        request.every ? std::max(request.keep, *request.every) / std::int64_t{most_pieces / 2} : Time{20ms};
    // A file that is piped in should get the chance to come whole.
    const auto pause_in_flood = file_count_ == 1 ? quiet_time : 1ms;
    std::optional<WallClock::time_point> ready_since;
    for (bool has_more = true;; has_more = input_.read(ready_since ? pause_in_flood : quiet_time)) {
      const auto now = WallClock::now();
      if (has_more) last_read_ = now;
      if (request.stop.stop_requested() && !stopped_since_) stopped_since_ = now;
      has_ended_ = input_.has_ended() || (stopped_since_ && now - *stopped_since_ > time_to_drain);
      const auto pause = now - last_read_ >= quiet_time || has_ended_ ? Cutter::Pause::quiet : Cutter::Pause::none;
      const std::size_t taken = cutter_->take(input_.pending(), input_.has_ended() ? Cutter::Pause::end : pause, write);
      input_.drop(taken);
      taken_bytes_ += taken;

      if (!ready_since && cutter_->complete_until >= request.wanted && cutter_->complete_until > reached_)
        ready_since = now;
      const bool is_due =
          ready_since && now - last_cut_ >= least_age && (!has_more || now - *ready_since > longest_gathering);
      if (!has_ended_ && !is_due && file.size_bytes - file.head_bytes < most_bytes) continue;
      last_cut_ = now;
      return;
    }
  }

  std::optional<Trace> open_piece(const PieceFile& file) {
    const fs::path& path = file.path->path();
    if (file.size_bytes == 0) return std::nullopt;
    Opened opened{&options_, {}, {}};
    if (cutter_->reader().recognises(path)) {
      cutter_->reader().open({path}, opened);
    } else {
      opened.unreadable.push_back(
          damage_to(path, 0, has_ended_ ? "the last line is cut short" : "lines hold no event"));
    }
    if (opened.traces.empty()) {
      // Whatever follows would stand on a state that has missed these events.
      failure_ = damage_to(input_.name(), file.offset_bytes, opened.unreadable.front().cause);
      has_ended_ = true;
      return std::nullopt;
    }
    Trace& trace = opened.traces.front();
    trace.aliases.emplace_back(path, input_.name());
    trace.path = input_.name();
    if (trace.architecture.empty()) trace.architecture = options_.architecture;
    for (std::string& note : trace.notes) note = cutter_->reworded(note);
    for (Gap& gap : trace.damage) gap.cause = cutter_->reworded(gap.cause);
    for (Tracefile& tracefile : trace.tracefiles) {
      for (Gap& gap : tracefile.losses) gap.cause = cutter_->reworded(gap.cause);
    }
    return std::move(trace);
  }

  [[nodiscard]] bool is_over_limit() const {
    return pieces_.size_bytes() > limits::kept_size.most || pieces_.all().size() >= most_pieces;
  }

  void drop_old_pieces(const Request& request) {
    while (pieces_.all().size() > 1) {
      const Time end = pieces_.all().front()->times.end;
      if (end >= request.keep_from && !(is_over_limit() && (end <= request.answered || is_stuck_))) return;
      kept_since_ = std::max(kept_since_, std::min(end, request.answered) + Time{1});
      pieces_.drop_oldest();
    }
  }

  Progress progress(const Pieces::Piece& piece, const Request& request) {
    const auto span = pieces_.span();
    if (!span && failure_) throw FileError{failure_->file, failure_->cause};
    if (!span) return {.traces = piece.traces, .has_ended = true};

    // Without rounds or times that advance, only the limit releases anything.
    const bool is_full = is_over_limit() && pieces_.all().front()->times.end > request.answered;
    const bool releases_all =
        (has_ended_ && input_.has_ended()) || (is_full && cutter_->complete_until <= request.answered);
    is_stuck_ = is_full && reached_ == request.answered;
    reached_ = std::max(reached_, releases_all ? span->end : cutter_->complete_until);
    if (request.answered == earliest) first_time_ = span->begin;
    const TimeRange live_span = live_span_of({first_time_, std::max(first_time_, reached_)}, has_ended_);
    // A last interval must follow, to close what is open, even if no event is left for it.
    if (has_ended_) reached_ = std::max({reached_, request.answered + Time{1}, first_time_});

    Progress next{.kept_since = kept_since_, .is_full = is_full, .has_ended = has_ended_};
    if (reached_ >= first_time_) next.complete = {first_time_, reached_};
    Trace trace = pieces_.joined(request.answered);
    trace.live_span = live_span;
    if (failure_) trace.damage.emplace_back(*failure_).begin = reached_;
    next.traces = TraceSet{{std::move(trace)}};
    if (piece.times.begin <= request.answered && !piece.traces.traces().empty()) next.late = piece.traces;
    return next;
  }

  fs::path path_;
  OpenOptions options_;
  PipeInput input_{path_};
  TemporaryFolder folder_;
  std::unique_ptr<Cutter> cutter_;
  Pieces pieces_;

  std::uint64_t file_count_ = 0;
  std::uint64_t taken_bytes_ = 0;
  WallClock::time_point last_read_, last_cut_;
  std::optional<WallClock::time_point> stopped_since_;
  Time first_time_ = earliest;
  Time reached_ = earliest;  ///< What it has last called complete.
  Time kept_since_ = earliest;
  bool is_stuck_ = false;  ///< It is full although all that is complete is answered: the oldest piece has a wild time.
  bool has_ended_ = false;
  std::optional<Gap> failure_;
};

}  // namespace

std::unique_ptr<LiveSource> open_pipe(const fs::path& path, const OpenOptions& options) {
  return std::make_unique<PipeSource>(path, options);
}

}  // namespace tracebraid::live
