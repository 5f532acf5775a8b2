#include <charconv>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/pipe.hpp"
#include "readers/live/piece_writer.hpp"
#include "readers/live/sources.hpp"

namespace tracebraid::live {
namespace {

namespace fs = std::filesystem;

/// Turns the number of a line in a piece into its number in the pipe.
void renumber_line(std::string& message, std::uint64_t lines_before) {
  constexpr std::string_view word = "line ";
  for (std::size_t at = message.find(word); at != std::string::npos; at = message.find(word, at)) {
    at += word.size();
    std::uint64_t line = 0;
    const auto [end, error] = std::from_chars(message.data() + at, message.data() + message.size(), line);
    if (error != std::errc{}) continue;
    message.replace(at, static_cast<std::size_t>(end - message.data()) - at, std::to_string(lines_before + line));
    return;
  }
}

/// Opens each piece of a pipe as it is written, and keeps the latest.
class PipeSource final : public LiveSource {
 public:
  PipeSource(fs::path path, OpenOptions options) : path_{std::move(path)}, options_{std::move(options)} {}

  Progress wait(const Request& request) override {
    if (!cutter_ && !recognise(request)) return open_whole(copy_pipe(input_, may_start_trace), request);
    if (!writer_) writer_.emplace(input_, *cutter_, folder_);
    while (true) {
      drop_old_pieces(request);
      WrittenPiece written = writer_->next(request);
      if (pieces_.all().empty() && written.ends_pipe) {
        const auto path = pieces_.add(written.file, std::nullopt, earliest, true).file.path;
        return open_whole({path, &path->path()}, request);
      }
      auto trace = open_piece(written);
      const Pieces::Piece& piece = pieces_.add(written.file, std::move(trace), request.answered, written.is_last);
      if (pieces_.span() || written.is_last) return progress(piece, written, request);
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

  /// A piece that cannot be opened becomes the last.
  std::optional<Trace> open_piece(WrittenPiece& written) {
    const PieceFile& file = written.file;
    const fs::path& path = file.path->path();
    if (file.size_bytes == 0) return std::nullopt;
    Opened opened{&options_, {}, {}};
    if (cutter_->reader().recognises(path)) {
      cutter_->reader().open({path}, opened);
    } else {
      opened.unreadable.push_back(
          damage_to(path, 0, written.is_last ? "the last line is cut short" : "lines hold no event"));
    }
    if (opened.traces.empty()) {
      // Whatever follows would stand on a state that has missed these events.
      written.failure = damage_to(input_.name(), file.offset_bytes, opened.unreadable.front().cause);
      written.is_last = true;
      return std::nullopt;
    }
    Trace& trace = opened.traces.front();
    trace.aliases.emplace_back(path, input_.name());
    trace.path = input_.name();
    if (trace.architecture.empty()) trace.architecture = options_.architecture;
    for (std::string& note : trace.notes) renumber_line(note, written.lines_before);
    for (Gap& gap : trace.damage) renumber_line(gap.cause, written.lines_before);
    for (Tracefile& tracefile : trace.tracefiles) {
      for (Gap& gap : tracefile.losses) renumber_line(gap.cause, written.lines_before);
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

  Progress progress(const Pieces::Piece& piece, const WrittenPiece& written, const Request& request) {
    const auto span = pieces_.span();
    if (!span && written.failure) throw FileError{written.failure->file, written.failure->cause};
    if (!span) return {.traces = piece.traces, .has_ended = true};

    // Without rounds or times that advance, only the limit releases anything.
    const bool is_full = is_over_limit() && pieces_.all().front()->times.end > request.answered;
    const bool releases_all = written.ends_pipe || (is_full && written.complete_until <= request.answered);
    is_stuck_ = is_full && reached_ == request.answered;
    reached_ = std::max(reached_, releases_all ? span->end : written.complete_until);
    if (request.answered == earliest) first_time_ = span->begin;
    const TimeRange live_span = live_span_of({first_time_, std::max(first_time_, reached_)}, written.is_last);
    // A last interval must follow, to close what is open, even if no event is left for it.
    if (written.is_last) reached_ = std::max({reached_, request.answered + Time{1}, first_time_});

    Progress next{.kept_since = kept_since_, .is_full = is_full, .has_ended = written.is_last};
    if (reached_ >= first_time_) next.complete = {first_time_, reached_};
    Trace trace = pieces_.joined(request.answered);
    trace.live_span = live_span;
    if (written.failure) trace.damage.emplace_back(*written.failure).begin = reached_;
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

  std::optional<PieceWriter> writer_;

  Time first_time_ = earliest;
  Time reached_ = earliest;  ///< What it has last called complete.
  Time kept_since_ = earliest;
  bool is_stuck_ = false;  ///< It is full although all that is complete is answered: the oldest piece has a wild time.
};

}  // namespace

std::unique_ptr<LiveSource> open_pipe(const fs::path& path, const OpenOptions& options) {
  return std::make_unique<PipeSource>(path, options);
}

}  // namespace tracebraid::live
