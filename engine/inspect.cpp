#include <fmt/format.h>

#include <charconv>
#include <tracebraid/error.hpp>
#include <tracebraid/inspect.hpp>
#include <tracebraid/text.hpp>

#include "engine/decode/auxiliary.hpp"
#include "engine/merge/block_merger.hpp"
#include "engine/support/file.hpp"

namespace tracebraid {
namespace {

constexpr std::size_t line_bytes = 32;

using Count = std::uint64_t;
using Moment = std::optional<Time>;

/// With several traces, a tracefile's name has its trace's number in front.
std::string full_name(const TraceSet& traces, const Tracefile& tracefile) {
  return traces.traces().size() == 1 ? tracefile.name : fmt::format("{}/{}", tracefile.trace->index, tracefile.name);
}

void note_gaps(const Block& block, Results& results) {
  for (Gap& gap : Decoded::of(block).gaps) {
    gap.tracefile = nullptr;
    results.gaps.push_back(std::move(gap));
  }
}

std::pair<const Tracefile*, std::uint32_t> find_block(const TraceSet& traces, const std::string& which) {
  std::uint32_t number = 0;
  const auto colon = which.rfind(':');
  const bool has_number =
      colon != std::string::npos &&
      std::from_chars(&which[colon + 1], which.data() + which.size(), number).ptr == which.data() + which.size();
  const std::string name = has_number ? which.substr(0, colon) : which;
  std::vector<std::string> names;
  for (const Tracefile* tracefile : traces.tracefiles()) {
    if (names.emplace_back(full_name(traces, *tracefile)) != name) continue;
    if (number >= tracefile->blocks.size())
      throw UsageError{fmt::format("{} has {} blocks with events, counted from 0", name, tracefile->blocks.size())};
    return {tracefile, number};
  }
  const std::string near = suggestion(name, names);
  throw UsageError{
      fmt::format("there is no tracefile \"{}\"{}", name, near.empty() ? "; info --blocks lists them" : near)};
}

std::string hex(std::span<const std::uint8_t> bytes) { return fmt::format("{:02x}", fmt::join(bytes, " ")); }

}  // namespace

Results list_blocks(const TraceSet& traces, TimeRange range) {
  Results results;
  auto table = results.table("blocks", local<std::string>("tracefile"), local<Count>("block"), local<Count>("offset"),
                             local<Count>("size"), sum<Count>("events"), local<Moment>("first_ns").in(Unit::timestamp),
                             local<Moment>("last_ns").in(Unit::timestamp), local<std::string>("file"),
                             local<std::string>("damage"));
  table.title("Blocks");
  Block block;
  for (const Tracefile* tracefile : traces.tracefiles()) {
    const BlockRange wanted{*tracefile, range};
    for (std::uint32_t number = wanted.first; number < wanted.last; ++number) {
      block.load(traces, *tracefile, number);
      drop_auxiliary_events(block);
      const auto span = block.records.empty() ? std::nullopt : std::optional{block.span};
      const auto damage = std::ranges::find_if(block.holes, [](const Block::Hole& hole) { return hole.gap.damaged(); });
      table.add(full_name(traces, *tracefile), number, block.info().offset_bytes, block.info().size_bytes,
                block.records.size(), span ? Moment{span->begin} : std::nullopt,
                span ? Moment{span->end} : std::nullopt, tracefile->files[block.info().file].filename().string(),
                damage == block.holes.end() ? "" : damage->gap.cause);
      results.summary.add({block.records.size(), 0, span});
      note_gaps(block, results);
    }
  }
  return results;
}

Results dump_block(const TraceSet& traces, const std::string& which) {
  const auto [tracefile, number] = find_block(traces, which);
  Block block;
  block.load(traces, *tracefile, number);
  drop_auxiliary_events(block);
  Results results;
  note_gaps(block, results);
  auto table =
      results.table("dump", local<Count>("offset"), local<Moment>("time_ns").in(Unit::timestamp),
                    local<std::optional<Count>>("cycles"), local<std::string>("name"), local<std::string>("bytes_hex"));
  table.title(fmt::format("Block {} of {}, at byte {}. Offsets count from its start; | parts a header from its fields",
                          number, tracefile->name, block.info().offset_bytes));

  const auto add_raw = [&table](std::span<const std::uint8_t> bytes, std::size_t begin, std::size_t end) {
    for (; begin < end; begin += line_bytes)
      table.add(begin, std::nullopt, std::nullopt, "", hex(bytes.subspan(begin, std::min(line_bytes, end - begin))));
  };
  if (block.records.empty()) {
    const std::string start = File{tracefile->files[block.info().file]}.read(
        block.info().offset_bytes, std::clamp<Count>(block.info().size_bytes, 512, 1U << 20));
    add_raw({reinterpret_cast<const std::uint8_t*>(start.data()), start.size()}, 0, start.size());
  }
  const auto bytes = block.bytes.span();
  std::size_t position = 0;
  for (const Record& record : block.records) {
    const Event event = block.event(record);
    const std::size_t begin = record.begin_bits / 8;
    const std::size_t end = (block.end_bits(record) + 7) / 8;
    // What precedes an event by more than any event header is the block's own.
    const std::size_t header = position > begin || begin - position > line_bytes ? begin : position;
    add_raw(bytes, position, header);
    table.add(header, event.time(), event.cycles(), std::string{event.name()},
              hex(bytes.subspan(header, begin - header)) + " | " + hex(bytes.subspan(begin, end - begin)));
    position = end;
  }
  return results;
}

}  // namespace tracebraid
