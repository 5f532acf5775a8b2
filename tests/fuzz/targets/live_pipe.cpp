#include "readers/live/cutter.hpp"
#include "readers/live/pieces.hpp"
#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/writers/bytes.hpp"

// On a real pipe the wall clock decides where the cuts fall. Here the input's size does, so that a fault comes again.
namespace tracebraid::fuzz {
namespace {

using Pause = live::Cutter::Pause;

/// Removes from `pending` what it puts in the piece.
std::string cut_piece(live::Cutter& cutter, std::string& pending, Pause pause) {
  std::string piece = cutter.head();
  cutter.has_events = false;
  pending.erase(0, cutter.take(pending, pause, [&piece](std::string_view bytes) { piece += bytes; }));
  piece += cutter.tail();
  return pause == Pause::end ? piece + pending : piece;
}

std::optional<Trace> open_piece(const Reader& reader, const std::filesystem::path& path, const OpenOptions& options) {
  Opened opened{&options, {}, {}};
  if (reader.recognises(path)) reader.open({path}, opened);
  return opened.traces.empty() ? std::nullopt : std::optional{std::move(opened.traces.front())};
}

void read_joined(const live::Pieces& pieces) {
  Trace trace = pieces.joined(earliest);
  trace.live_span = pieces.span();
  const TraceSet traces{{std::move(trace)}};
  run(traces, all_hooks(), reading_pass(traces));
}

}  // namespace

void live_pipe(const std::string& input) {
  const TemporaryFolder folder;
  const OpenOptions options;
  writers::write_file(folder.path() / "start", input);
  auto cutter = live::perf_cutter(input, folder);
  if (!cutter) cutter = live::text_cutter(folder.path() / "start", options, input.size() % 2 == 0);
  if (!cutter) return;

  const std::size_t step = std::max<std::size_t>(64, input.size() / 3);
  live::Pieces pieces;
  std::string pending;
  for (std::size_t offset = 0; offset < input.size(); offset += step) {
    pending += input.substr(offset, step);
    const bool is_last = offset + step >= input.size();
    const Pause pause = offset == 0 ? Pause::none : Pause::quiet;
    std::string bytes;
    if (!attempt([&] { bytes = cut_piece(*cutter, pending, is_last ? Pause::end : pause); })) break;
    if (!cutter->has_events && !is_last) continue;
    const auto file = std::make_shared<const TemporaryPath>(folder.path() / std::to_string(offset));
    writers::write_file(file->path(), bytes);
    auto trace = open_piece(cutter->reader(), file->path(), options);
    pieces.add({file, bytes.size(), 0, offset}, std::move(trace), earliest, is_last);
    if (pieces.all().size() > 2) pieces.drop_oldest();
  }
  if (pieces.span()) read_joined(pieces);
}

}  // namespace tracebraid::fuzz
