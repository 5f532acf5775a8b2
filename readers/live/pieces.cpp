#include "readers/live/pieces.hpp"

#include <algorithm>
#include <charconv>
#include <tracebraid/error.hpp>
#include <tracebraid/stack_source.hpp>

#include "engine/decode/block.hpp"
#include "engine/support/limits.hpp"

namespace tracebraid::live {
namespace {

bool are_alike(const FieldType& one, const FieldType& other) {
  const auto form = [](const FieldType& type) {
    return std::tie(type.name, type.kind, type.hidden, type.alignment_bits, type.size_bits, type.is_signed, type.base,
                    type.extent, type.length, type.saved_slot, type.source_slot);
  };
  return form(one) == form(other) && std::ranges::equal(one.members, other.members, are_alike);
}

bool have_same_fields(const EventType& one, const EventType& other) {
  constexpr std::array scopes{Scope::block, Scope::header, Scope::common_context, Scope::context, Scope::payload};
  return std::ranges::all_of(scopes, [&](Scope scope) {
    const FieldType* const fields = one.scope(scope);
    const FieldType* const others = other.scope(scope);
    return fields == nullptr || others == nullptr ? fields == others : are_alike(*fields, *others);
  });
}

/// Lets each block's own piece decode it, and then renumbers its types.
class PieceDecoder final : public Decoder {
 public:
  struct Origin {
    const Pieces::Piece* piece;
    const Tracefile* tracefile;
    std::uint32_t number;
  };

  void decode(Block& block) const override {
    const Origin& origin = origins[block.info().token];
    auto swap = [&block, types = origin.piece->traces.types().data(), tracefile = origin.tracefile,
                 number = origin.number, first_type = std::uint32_t{0}]() mutable {
      std::swap(block.types, types);
      std::swap(block.tracefile, tracefile);
      std::swap(block.number, number);
      std::swap(block.first_type, first_type);
    };
    swap();
    try {
      origin.tracefile->trace->decoder->decode(block);
    } catch (...) {
      swap();
      throw;
    }
    swap();
    for (Record& record : block.records) record.route = block.route_of(origin.piece->types[record.type()]);
    for (Block::Hole& hole : block.holes) {
      hole.gap.tracefile = block.tracefile;
      hole.gap.offset_bytes = origin.piece->file.in_pipe(hole.gap.offset_bytes);
    }
  }

  std::vector<Origin> origins;  ///< By the token of a joined block.
  std::deque<std::shared_ptr<const Pieces::Piece>> pieces;
};

unsigned layer_of(std::string_view name) {
  unsigned layer = 0;
  const std::size_t plus = name.rfind('+');
  if (plus != std::string_view::npos) std::from_chars(name.data() + plus + 1, name.data() + name.size(), layer);
  return layer;
}

bool has_samples(const TraceSet& traces) {
  return std::ranges::any_of(traces.types(), [](const EventType* type) {
    return type->trace->stacks && type->trace->stacks->kind_of(*type).value_or(StackKind{}).is_sample;
  });
}

/// The last that is said of each thread counts.
template <class Value>
void keep_latest(std::vector<std::pair<std::int64_t, Value>>& entries) {
  const auto tid_of = [](const auto& entry) { return entry.first; };
  std::ranges::reverse(entries);
  std::ranges::stable_sort(entries, {}, tid_of);
  entries.erase(std::ranges::unique(entries, {}, tid_of).begin(), entries.end());
}

}  // namespace

/// A reader leaves a gap open where its neighbouring event is in another piece.
void Pieces::place_gaps(Trace& trace, const Piece& piece, Time answered, bool is_last) const {
  const auto place = [&](Gap& gap, Time last_before) {
    if (gap.begin == earliest && last_before != earliest) gap.begin = last_before + Time{1};
    if (gap.end == latest && !is_last) gap.end = std::max(piece.times.end, gap.begin) + Time{1};
    // What is not yet reported must reach into an interval that is still to come.
    gap.end = std::max({gap.end, gap.begin, answered + Time{1}});
    gap.offset_bytes = piece.file.in_pipe(gap.offset_bytes);
  };
  const Time last_of_all = span_ ? span_->end : earliest;
  for (Gap& gap : trace.damage) place(gap, last_of_all);
  for (Tracefile& tracefile : trace.tracefiles) {
    Time last = earliest;
    for (const auto& [rank, stream] : streams_) {
      if (!tracefile.losses.empty() && std::get<1>(rank) == tracefile.cpu) last = std::max(last, stream.last_time);
    }
    for (Gap& gap : tracefile.losses) place(gap, gap.damaged() ? std::max(last, last_of_all) : last);
  }
}

std::uint32_t Pieces::joined_type(const EventType& type) {
  std::vector<EventType>& types = described_->types;
  for (auto [entry, end] = types_by_name_.equal_range(type.name); entry != end; ++entry) {
    if (have_same_fields(types[entry->second], type)) return entry->second;
  }
  if (types.size() >= limits::text_types.most) throw Error{"it is " + limits::text_types.exceeded()};
  types.push_back(type);
  return types_by_name_.emplace(type.name, types.size() - 1)->second;
}

void Pieces::join(const Piece& piece, const Tracefile& tracefile) {
  Rank rank{layer_of(tracefile.name), tracefile.cpu, tracefile.channel, 0};
  const Time first_time = tracefile.blocks.empty() ? latest : tracefile.blocks.front().start;
  while (streams_.contains(rank) && streams_.at(rank).last_time > first_time) ++std::get<3>(rank);
  const bool is_main = std::get<0>(rank) == 0 && std::get<3>(rank) == 0;
  Stream& stream =
      streams_.try_emplace(rank, Stream{tracefile.name, is_main ? tracefile.recorded.begin : earliest}).first->second;
  if (!tracefile.blocks.empty()) stream.last_time = tracefile.blocks.back().end;
  stream.parts.emplace_back(&piece, &tracefile);
}

const Pieces::Piece& Pieces::add(PieceFile file, std::optional<Trace> trace, Time answered, bool is_last) {
  const auto piece = std::make_shared<Piece>(Piece{std::move(file), TraceSet{}, {latest, earliest}});
  TimeRange& times = piece->times;
  for (const Tracefile& tracefile : trace ? std::span{trace->tracefiles} : std::span<Tracefile>{}) {
    for (const BlockInfo& block : tracefile.blocks)
      times = {std::min(times.begin, block.start), std::max(times.end, block.end)};
  }
  const bool has_events = times.begin <= times.end;
  if (!has_events) times.begin = times.end = span_ ? span_->end : earliest;
  if (trace) {
    place_gaps(*trace, *piece, answered, is_last);
    trace->live_span = times;
    if (!described_) {
      described_ = *trace;
      described_->types.clear();
      described_->tracefiles.clear();
      described_->damage.clear();
      described_->notes.clear();
      described_->thread_names.clear();
      described_->thread_processes.clear();
      described_->storage = nullptr;
      described_->stacks = nullptr;
    }
    for (const EventType& type : trace->types) piece->types.push_back(joined_type(type));
    piece->traces = TraceSet{{std::move(*trace)}};
    for (const Tracefile* tracefile : piece->traces.tracefiles()) join(*piece, *tracefile);
  }
  if (has_events)
    span_ = span_ ? TimeRange{std::min(span_->begin, times.begin), std::max(span_->end, times.end)} : times;
  size_bytes_ += piece->file.size_bytes;
  return *pieces_.emplace_back(piece);
}

void Pieces::drop_oldest() {
  for (auto& [rank, stream] : streams_) {
    while (!stream.parts.empty() && stream.parts.front().first == pieces_.front().get()) stream.parts.pop_front();
  }
  // A CPU's main tracefile stays, to show that the CPU is recorded and only quiet.
  std::erase_if(streams_, [](const auto& entry) {
    return entry.second.parts.empty() && (std::get<0>(entry.first) != 0 || std::get<3>(entry.first) != 0);
  });
  size_bytes_ -= pieces_.front()->file.size_bytes;
  pieces_.pop_front();
}

Trace Pieces::joined(Time answered) const {
  Trace trace = *described_;
  const auto decoder = std::make_shared<PieceDecoder>();
  decoder->pieces = pieces_;
  trace.decoder = decoder;
  for (const auto& piece : pieces_) {
    for (const Trace& own : piece->traces.traces()) {
      std::ranges::copy(own.damage, std::back_inserter(trace.damage));
      std::ranges::copy(own.thread_names, std::back_inserter(trace.thread_names));
      std::ranges::copy(own.thread_processes, std::back_inserter(trace.thread_processes));
      std::ranges::copy(own.aliases, std::back_inserter(trace.aliases));
      if (piece->times.end > answered || piece == pieces_.back())
        std::ranges::copy(own.notes, std::back_inserter(trace.notes));
    }
  }
  if (has_samples(pieces_.back()->traces))
    trace.notes.emplace_back("A live source gives no call stacks, and so no profile. What --save writes has them.");
  keep_latest(trace.thread_names);
  keep_latest(trace.thread_processes);

  for (const auto& [rank, stream] : streams_) {
    Tracefile& tracefile = trace.tracefiles.emplace_back();
    tracefile.name = stream.name;
    tracefile.cpu = std::get<1>(rank);
    tracefile.channel = std::get<2>(rank);
    tracefile.recorded.begin = stream.parts.empty() ? earliest + Time{1} : stream.recorded_since;
    for (const auto& [piece, own] : stream.parts) {
      std::ranges::copy(own->losses, std::back_inserter(tracefile.losses));
      for (std::uint32_t number = 0; number < own->blocks.size(); ++number) {
        BlockInfo& block = tracefile.blocks.emplace_back(own->blocks[number]);
        block.file = static_cast<std::uint32_t>(tracefile.files.size());
        block.offset_bytes = piece->file.in_pipe(block.offset_bytes);
        block.token = decoder->origins.size();
        decoder->origins.push_back({piece, own, number});
      }
      tracefile.files.push_back(piece->file.path->path());
    }
  }
  return trace;
}

}  // namespace tracebraid::live
