#include "readers/text/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/support/limits.hpp"
#include "engine/support/parallel.hpp"
#include "readers/common/salvage.hpp"
#include "readers/text/body.hpp"
#include "readers/text/chunk_parser.hpp"
#include "readers/text/joiner.hpp"
#include "readers/text/stacks.hpp"

namespace tracebraid::text {
namespace {

namespace fs = std::filesystem;

/// Parses chunks on all threads, each of which takes buffers that another chunk has left.
class ChunkRunner {
 public:
  ChunkRunner(const std::vector<Chunk>& chunks, Parsing& parsing)
      : chunks_{&chunks}, parsing_{&parsing}, parsed_(chunks.size()) {}

  std::vector<ParsedChunk> run() && {
    std::vector<std::size_t> all(chunks_->size());
    std::iota(all.begin(), all.end(), 0);
    // A line that may have been cut is judged by the other lines of its event, so it comes after them.
    const bool has_odd_end = !all.empty() && chunks_->back().lacks_line_end;
    parse(std::span{all}.first(all.size() - (has_odd_end ? 1 : 0)));
    if (has_odd_end) parse(std::span{all}.last(1));
    const auto is_current = [this](Catalog::Use use) { return parsing_->catalog.is_current(use); };
    while (true) {
      std::vector<std::size_t> stale = all;
      std::erase_if(stale, [&](std::size_t index) { return std::ranges::all_of(parsed_[index].uses, is_current); });
      if (stale.empty()) return std::move(parsed_);
      parse(stale);
    }
  }

 private:
  void parse(std::span<const std::size_t> indexes) {
    parallel_for_index(indexes.size(), [&](std::size_t at) {
      std::unique_lock lock{mutex_};
      if (free_.empty()) free_.push_back(std::make_unique<ChunkBuffers>());
      auto buffers = std::move(free_.back());
      free_.pop_back();
      lock.unlock();
      parsed_[indexes[at]] = parse_chunk((*chunks_)[indexes[at]], *parsing_, *buffers);
      lock.lock();
      free_.push_back(std::move(buffers));
    });
  }

  const std::vector<Chunk>* chunks_;
  Parsing* parsing_;
  std::vector<ParsedChunk> parsed_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<ChunkBuffers>> free_;
};

void note_skipped_lines(const File& file, const std::vector<ParsedChunk>& parsed, Trace& trace) {
  const auto first = std::ranges::find_if(parsed, &ParsedChunk::skipped_lines);
  if (first == parsed.end()) return;
  std::uint64_t count = 0;
  for (const ParsedChunk& chunk : parsed) count += chunk.skipped_lines;
  trace.environment.emplace_back("skipped_lines", std::to_string(count));
  trace.notes.push_back(fmt::format("Skipped {} that held no event; the first is line {}.", counted(count, "line"),
                                    LineCounter{file}.line_at(first->first_skipped_bytes)));
}

void describe(const Outline& outline, const OpenOptions& options, Trace& trace) {
  const bool is_perf = text::is_perf(outline.dialect);
  trace.format = is_perf ? "perf text" : "ftrace text";
  trace.environment.assign(outline.environment.begin(), outline.environment.end());
  trace.environment.emplace_back("tracer_name", is_perf ? "perf" : "ftrace");
  trace.host = trace.property("hostname");
  trace.architecture = trace.property("architecture");
  trace.clock = {.name = is_perf ? "perf" : "ftrace",
                 .exists = has_times(outline.dialect),
                 .counts_ticks = outline.counts_ticks && !options.clock_frequency_hz,
                 .identity = fs::canonical(trace.path)};
  trace.coverage.cpus_may_start_late = !outline.overwritten;
  if (outline.overwritten > 0U) {
    trace.notes.push_back(
        fmt::format("The kernel overwrote the {} oldest events, so each CPU starts at its own time. A larger "
                    "buffer_size_kb keeps them.",
                    format_count(*outline.overwritten)));
  }
}

void note_end(const File& file, const Outline& outline, const Chunk& last, const ParsedChunk& parsed, Time greatest,
              Trace& trace) {
  if (parsed.is_cut || outline.is_cut) {
    Gap& gap = trace.damage.emplace_back(parsed.is_cut
                                             ? damage_to(file.path(), last.begin_bytes, "the last line is cut short")
                                             : damage_to(file.path(), file.size(), "the page ends inside its trace"));
    if (greatest != earliest) gap.begin = greatest + Time{1};
  } else if (last.lacks_line_end && !parsed.pieces.empty()) {
    trace.notes.emplace_back("The last line has no line end. If the file was cut there, its last value is wrong.");
  }
}

/// Nothing can be said of CPUs or threads if there are switches, but none of them can be read.
void note_unreadable_switches(const File& file, Trace& trace) {
  bool has_switches = false;
  for (const EventType& type : trace.types) {
    if (short_name(type.name) != "sched_switch") continue;
    has_switches = true;
    const auto is_number = [&type](std::string_view path) {
      return type.find(path) != nullptr && type.find(path)->is_integral();
    };
    if (is_number("prev_pid") && is_number("next_pid")) return;
  }
  if (!has_switches) return;
  trace.damage.push_back(damage_to(file.path(), 0,
                                   "no line of sched_switch names both its threads. A mailer or a terminal may have "
                                   "wrapped or cut the lines, or perf script was run without the field trace"));
}

/// One trace for each file that trace-cmd read, since each may come from another machine.
std::vector<Trace> open_one(const fs::path& path, const OpenOptions& options, const std::shared_ptr<Spool>& spool) {
  const File file{path};
  auto outline = find_outline(file);
  if (!outline) throw Error{"the file has changed since it was opened"};
  if (!outline->refusal.empty()) throw Error{outline->refusal};

  const std::vector<Chunk> chunks = cut_into_chunks(file, *outline);
  std::unique_ptr<Parsing> parsing;
  const auto parse = [&](IdCorrection correction) {
    parsing =
        std::make_unique<Parsing>(&file, &*outline, options.clock_frequency_hz, spool.get(), std::move(correction));
    return ChunkRunner{chunks, *parsing}.run();
  };
  std::vector<ParsedChunk> parsed = parse({});
  // A trigger may write its first stack late in the file.
  const bool shows_stacks_late = !outline->has_stacks() && parsing->catalog.has_event("kernel_stack");
  outline->has_chains |= shows_stacks_late;
  if (IdCorrection correction = parsing->threads.correction(); correction.is_needed() || shows_stacks_late)
    parsed = parse(std::move(correction));

  Joiner joiner{file, *outline, parsed};
  const std::set<std::string> names = joiner.files();
  std::vector<Trace> traces;
  for (const std::string& name : names) {
    Trace& trace = traces.emplace_back();
    trace.path = path;
    describe(*outline, options, trace);
    if (names.size() > 1) trace.host = name;
    joiner.fill(name, trace);
    parsing->threads.describe(name, trace);
    Catalog::Types types = parsing->catalog.types(outline->quirks);
    if (std::max<std::size_t>(types.types.size(), 1) * names.size() > limits::text_types.most)
      throw Error{"it is " + limits::text_types.exceeded()};
    trace.decoder = spool_decoder(spool, types, *outline);
    if (outline->has_stacks()) trace.stacks = text_stacks(path, *outline, parsing->correction);
    trace.types = std::move(types.types);
  }
  note_skipped_lines(file, parsed, traces.front());
  note_unreadable_switches(file, traces.front());
  if (!parsed.empty()) note_end(file, *outline, chunks.back(), parsed.back(), joiner.greatest(), traces.front());
  return traces;
}

bool recognises(const fs::path& path) {
  try {
    return find_outline(File{path}).has_value();
  } catch (const Error&) {
    return false;
  }
}

/// All files share one spool, so that there can be more of them than a process may hold open.
void open(const std::vector<fs::path>& paths, Opened& opened) {
  if (paths.empty()) return;
  const auto spool = std::make_shared<Spool>();
  for (const fs::path& path : paths)
    opened.attempt(
        path, [&] { std::ranges::move(open_one(path, *opened.options, spool), std::back_inserter(opened.traces)); });
}

}  // namespace

constexpr Reader reader{"the text of ftrace, trace-cmd report, atrace, systrace and perf script", Reader::Shape::file,
                        recognises, open};

}  // namespace tracebraid::text
