#include "readers/text/chunk_parser.hpp"

#include <algorithm>
#include <map>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"
#include "readers/common/reader.hpp"
#include "readers/common/salvage.hpp"
#include "readers/text/encoder.hpp"
#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

class ChunkParser {
 public:
  ChunkParser(const Chunk& chunk, Parsing& parsing, ChunkBuffers& buffers)
      : chunk_{chunk},
        parsing_{&parsing},
        buffers_{&buffers},
        dialect_{parsing.outline->dialect},
        counts_ticks_{parsing.outline->counts_ticks},
        head_bytes_{record_head_bytes(*parsing.outline)},
        encoder_{parsing.catalog, dialect_, parsing.outline->quirks, chunk.lacks_line_end},
        previous_time_{chunk.time_before} {}

  ParsedChunk parse() && {
    read_text();
    buffers_->records.clear();
    buffers_->lines.clear();
    rest_ = text_;
    if (chunk_.starts_inside_line) add_unreadable(parsing_->outline->take_line(rest_));
    if (chunk_.ends_inside_line) rest_ = rest_.substr(0, rest_.rfind('\n') + 1);
    for (const char* zero = find_zero(); !rest_.empty();) {
      const std::string_view line = parsing_->outline->take_line(rest_);
      Stamp stamp;
      if (line.end() > zero || line.size() > limits::line_length.most) [[unlikely]] {
        add_unreadable(line);
        if (line.end() > zero) zero = find_zero();
      } else if (KnownOrigin* const known = parse_columns(line, stamp)) {
        add_event(line, *known, stamp);
      } else {
        add_other(line);
      }
    }
    write_pieces();
    parsing_->threads.add(chunk_.begin_bytes, sightings_);
    parsed_.uses = encoder_.uses();
    return std::move(parsed_);
  }

 private:
  static constexpr std::uint32_t no_piece = ~std::uint32_t{0};

  struct StreamState {
    Stream stream;
    std::vector<std::uint32_t> pieces{};  ///< By layer.
    Time last = earliest;
    std::vector<std::size_t> open_gaps{};
  };
  struct KnownOrigin {
    std::string_view text;
    Origin origin;
    StreamState* stream = nullptr;
    std::array<std::optional<std::int32_t>, 3> told{};  ///< By `Clue`: what the last one said.
  };

  void read_text() {
    const std::size_t size = chunk_.end_bytes - chunk_.begin_bytes;
    buffers_->text.resize(size);
    if (parsing_->file->read(chunk_.begin_bytes, buffers_->text.span()) != size)
      throw Error{"the file has shrunk since it was opened"};
    text_ = {reinterpret_cast<const char*>(buffers_->text.data()), size};
  }

  [[nodiscard]] std::uint64_t offset_of(std::string_view line) const {
    return chunk_.begin_bytes + static_cast<std::uint64_t>(line.data() - text_.data());
  }

  [[nodiscard]] const char* find_zero() const { return rest_.begin() + std::min(rest_.find('\0'), rest_.size()); }

  StreamState& state_of(const Stream& stream) { return streams_.try_emplace(stream, stream).first->second; }

  /// The place in the cache for an origin. Its last bytes, the ids, are those that vary most.
  KnownOrigin& entry_for(std::string_view text) {
    constexpr std::uint64_t mixer = 0x9E37'79B9'7F4A'7C15;
    if (text.size() < 16) return known_.front();
    return known_[((word_at(text, text.size() - 8) + (word_at(text, text.size() - 16) * mixer)) * mixer) >> 56U];
  }

  /// Null if the line is no event. Most lines have the origin of the line before, or a recent one of the same length.
  KnownOrigin* parse_columns(std::string_view line, Stamp& stamp) {
    const std::string_view likely = line.substr(0, last_origin_->text.size());
    const bool is_known = is_same(last_origin_->text, likely) || recall(likely);
    if (is_known && last_origin_->stream != nullptr && parse_stamp(line.substr(likely.size()), dialect_, stamp))
      return last_origin_;
    const bool is_frame = is_perf(dialect_) && line.starts_with('\t') && is_filler(line, dialect_);
    const auto event = is_frame ? std::nullopt : parse_event_line(line, dialect_);
    if (!event || event->origin.stream.cpu > limits::cpus.most) return nullptr;
    stamp = event->stamp;
    if (const std::string_view text = line.substr(0, event->origin.size_bytes); !recall(text))
      last_origin_ = &(entry_for(text) = learn(text, event->origin));
    return last_origin_;
  }

  KnownOrigin learn(std::string_view text, Origin origin) {
    if (parsing_->outline->quirks.is_idle(origin.comm)) origin.tid = 0;
    if (parsing_->correction.is_needed()) parsing_->correction.apply(origin);
    sightings_.origins.push_back(origin);
    return {text, origin, &state_of(origin.stream)};
  }

  /// trace-cmd writes an event's prefix, then any lines about its buffer, and then the rest of the event's line.
  void add_line_after(const BufferLine& buffer) {
    std::string_view rest = rest_;
    std::string_view line = parsing_->outline->take_line(rest);
    const auto next = parse_buffer_line(line);
    if (next && !next->is_loss && next->stream.prefix.empty()) line = parsing_->outline->take_line(rest);
    auto event = line.find('\0') == nowhere ? parse_event_line(line, dialect_) : std::nullopt;
    if (!event || event->origin.stream != Stream{buffer.stream.cpu, ""}) return;
    rest_ = rest;
    event->origin.stream = buffer.stream;
    KnownOrigin known = learn({}, event->origin);
    add_event(line, known, event->stamp);
  }

  bool recall(std::string_view origin) {
    KnownOrigin& known = entry_for(origin);
    if (!is_same(known.text, origin)) return false;
    last_origin_ = &known;
    return true;
  }

  [[gnu::noinline]] void add_other(std::string_view line) {
    if (const auto buffer = parse_buffer_line(line)) {
      if (buffer->stream.cpu > limits::cpus.most) return add_hole(line, "is " + limits::cpus.exceeded());
      if (buffer->is_loss) add_loss(line, state_of(buffer->stream), buffer->lost);
      if (!buffer->stream.prefix.empty()) add_line_after(*buffer);
    } else if (line.ends_with(" buffer started ####")) {
      parsed_.was_overwritten = true;
    } else if (chunk_.lacks_line_end) {
      const bool is_prompt = line.ends_with('$') || line.ends_with('#');
      const bool seems_whole = is_filler(line, dialect_) && (dialect_ == Dialect::ftrace || line.ends_with(')'));
      parsed_.is_cut = !is_prompt && !seems_whole && !line.empty();
    } else if (is_filler(line, dialect_)) {
      return;
    } else if (parse_event_line(line, dialect_)) {
      add_hole(line, "is " + limits::cpus.exceeded());
    } else if (parsed_.skipped_lines++ == 0) {
      parsed_.first_skipped_bytes = offset_of(line);
    }
  }

  /// Zeros have taken the place of line ends too, so no part of such a line can be trusted.
  void add_unreadable(std::string_view line) {
    add_hole(line,
             line.find('\0') != nowhere ? "holds zeros in place of text" : "is " + limits::line_length.exceeded());
  }

  void add_hole(std::string_view line, std::string cause) {
    if (std::exchange(is_in_hole_, true)) return;
    Gap& hole = parsed_.holes.emplace_back(damage_to(parsing_->file->path(), offset_of(line), std::move(cause)));
    if (previous_stream_ != nullptr) hole.begin = previous_stream_->last + Time{1};
  }

  void add_damage(std::string_view line, StreamState& state, const char* cause) {
    const bool is_known = !state.open_gaps.empty() && parsed_.gaps[state.open_gaps.back()].second.damaged();
    if (!is_known) add_gap(line, state, {.kind = Gap::Kind::damaged, .cause = cause});
  }

  void add_gap(std::string_view line, StreamState& state, Gap gap) {
    if (state.last != earliest) gap.begin = state.last + Time{1};
    gap.file = parsing_->file->path();
    gap.offset_bytes = offset_of(line);
    state.open_gaps.push_back(parsed_.gaps.size());
    parsed_.gaps.emplace_back(StreamName{state.stream.cpu, state.stream.prefix}, std::move(gap));
  }

  void add_loss(std::string_view line, StreamState& state, std::optional<std::uint64_t> lost) {
    add_gap(line, state,
            {.lost = lost,
             .cause = "the tracer dropped " + (lost ? counted(*lost, "event") : "events without counting them")});
  }

  [[nodiscard]] std::optional<std::uint64_t> take_time(std::string_view& rest) const {
    while (!rest.empty()) {
      if (const auto event = parse_event_line(parsing_->outline->take_line(rest), dialect_)) return event->stamp.time;
    }
    return chunk_.time_after;
  }

  /// The lines of all CPUs are in order of time. One that is far out of line with two neighbours which agree is wrong.
  [[nodiscard, gnu::always_inline]] bool is_stray(std::uint64_t time) const {
    constexpr std::uint64_t tolerance = 1'000'000'000;
    if (previous_time_ && time - *previous_time_ + tolerance <= 2 * tolerance) [[likely]] {
      return false;
    }
    // The first and the last line have neighbours on one side only, and a real pause can be long.
    constexpr std::uint64_t longest_pause = 30 * 24 * 3600 * tolerance;
    std::string_view rest = rest_;
    const auto after = take_time(rest);
    if (!after) return previous_time_ && !counts_ticks_ && time > *previous_time_ + longest_pause;
    if (!previous_time_) {
      const auto second_after = take_time(rest);
      if (!second_after) return false;
      const bool is_early = !counts_ticks_ && time + longest_pause < std::min(*after, *second_after);
      return is_early || time > std::max(*after, *second_after) + tolerance;
    }
    return *previous_time_ <= *after && (time + tolerance < *previous_time_ || time > *after + tolerance);
  }

  [[nodiscard]] Time time_of(const Stamp& stamp) const {
    if (!stamp.counts_ticks || !parsing_->frequency_hz) return Time{stamp.time};
    const __uint128_t ns = __uint128_t{stamp.time} * 1'000'000'000 / *parsing_->frequency_hz;
    return Time{static_cast<std::int64_t>(std::min<__uint128_t>(ns, latest.count()))};
  }

  /// Deals with the lines that have an event's columns but are none. Returns false for an event.
  [[gnu::always_inline]] bool add_remark(std::string_view line, StreamState& state, const Stamp& stamp) {
    std::string_view body = stamp.body;
    // The first versions of systrace end with a made-up event, which is there for the viewer.
    if (stamp.time == 0 && body == "0: trace_event_clock_sync: parent_ts=0.0") return true;
    if (body.starts_with("funcgraph_e") && body.find("|  ") != std::string_view::npos)
      throw Error{std::string{graph_refusal}};
    if (!take(body, "PERF_RECORD_")) return false;
    if (std::uint64_t lost = 0; take(body, "LOST lost ") && take_decimal(body, lost)) add_loss(line, state, lost);
    return true;
  }

  void add_refused(std::string_view line, StreamState& state, const Stamp& stamp) {
    if (chunk_.lacks_line_end) {
      parsed_.is_cut = true;
    } else if (holds_another_line(stamp.body, dialect_)) {
      add_hole(line, "is cut short, and another is written onto it");
    } else {
      add_damage(line, state, "is cut short or garbled, unlike the other lines of its event");
    }
  }

  [[gnu::noinline]] void note_clue(KnownOrigin& known, Clue clue, const Stamp& stamp) {
    constexpr std::uint8_t in_interrupt = 0x18;
    std::optional<std::int32_t>& told = known.told[static_cast<std::size_t>(clue)];
    // A marker that a driver writes in an interrupt says nothing of the thread that happens to run.
    if (clue == Clue::process && (told || known.origin.pid || (stamp.flags & in_interrupt) != 0)) return;
    const auto id = read_clue(clue, stamp.body);
    if (id && std::exchange(told, id) != id) sightings_.clues.push_back({known.origin, clue, *id});
  }

  [[gnu::always_inline]] void add_event(std::string_view line, KnownOrigin& known, const Stamp& stamp) {
    StreamState& state = *known.stream;
    if (add_remark(line, state, stamp)) return;
    if (stamp.counts_ticks != counts_ticks_ || is_stray(stamp.time))
      return add_damage(line, state, "has a time that fits neither of the lines next to it");
    Buffer<std::uint8_t>& records = buffers_->records;
    records.reserve(records.size() + head_bytes_ + Encoder::room_for(line.size() + rest_.size()));
    const Time time = time_of(stamp);
    std::uint8_t* const record = records.end();
    std::memcpy(record, &time, sizeof time);
    const auto line_offset = static_cast<LineOffset>(line.data() - text_.data());
    if (head_bytes_ != sizeof time) std::memcpy(record + sizeof time, &line_offset, sizeof line_offset);
    const std::uint8_t* const end = encoder_.store(known.origin, stamp, rest_, record + head_bytes_);
    if (end == nullptr) return add_refused(line, state, stamp);
    if (encoder_.clue() != Clue::none) note_clue(known, encoder_.clue(), stamp);
    const auto size_bytes = static_cast<std::uint32_t>(end - record);
    records.resize(records.size() + size_bytes);
    choose_layer(state, stamp.time);
    const std::uint32_t piece = piece_of(state);
    buffers_->lines.push_back({piece, size_bytes});
    BlockInfo& block = parsed_.pieces[piece].block;
    block.size_bytes += size_bytes;
    block.start = std::min(block.start, time);
    block.end = std::max(block.end, time);
    state.last = time;
    for (const std::size_t gap : state.open_gaps) parsed_.gaps[gap].second.end = time;
    state.open_gaps.clear();
    if (is_in_hole_) [[unlikely]] {
      parsed_.holes.back().end = time;
      is_in_hole_ = false;
    }
  }

  [[gnu::always_inline]] void choose_layer(const StreamState& state, std::uint64_t time) {
    const unsigned last_layer = limits::text_ties.most - 1;
    if (previous_stream_ == nullptr) {
      layer_ = chunk_.may_continue_tie ? last_layer : 0;
    } else if (time != previous_time_ || !has_times(dialect_)) {
      layer_ = 0;
    } else if (&state != previous_stream_ && state.stream < previous_stream_->stream) {
      layer_ = std::min(layer_ + 1, last_layer);
    }
    previous_time_ = time;
    previous_stream_ = &state;
  }

  [[gnu::always_inline]] std::uint32_t piece_of(StreamState& state) {
    if (layer_ >= state.pieces.size()) state.pieces.resize(layer_ + 1, no_piece);
    std::uint32_t& piece = state.pieces[layer_];
    if (piece == no_piece) {
      piece = static_cast<std::uint32_t>(parsed_.pieces.size());
      parsed_.pieces.push_back({layer_, {state.stream.cpu, std::string{state.stream.prefix}}, {0, chunk_.begin_bytes}});
    }
    return piece;
  }

  void write_pieces() {
    Buffer<std::uint8_t>& sorted = buffers_->sorted;
    sorted.resize(buffers_->records.size());
    std::vector<std::uint8_t*> places;
    std::uint64_t offset = 0;
    for (ParsedChunk::Piece& piece : parsed_.pieces) {
      places.push_back(sorted.data() + offset);
      piece.block.token = std::exchange(offset, offset + piece.block.size_bytes);
    }
    // Lines of one piece often follow each other, and are then copied at once.
    const std::uint8_t* record = buffers_->records.data();
    for (auto line = buffers_->lines.begin(); line != buffers_->lines.end();) {
      const std::uint32_t piece = line->piece;
      std::size_t size = 0;
      for (; line != buffers_->lines.end() && line->piece == piece; ++line) size += line->size_bytes;
      places[piece] = std::copy_n(record, size, places[piece]);
      record += size;
    }
    const std::uint64_t start = parsing_->spool->append(sorted.span());
    for (ParsedChunk::Piece& piece : parsed_.pieces) piece.block.token += start;
  }

  Chunk chunk_;
  Parsing* parsing_;
  ChunkBuffers* buffers_;
  Dialect dialect_;
  bool counts_ticks_;
  std::size_t head_bytes_;
  Encoder encoder_;
  ParsedChunk parsed_;
  std::string_view text_;
  std::string_view rest_;  ///< What follows the current line.

  std::map<Stream, StreamState> streams_;
  std::array<KnownOrigin, 256> known_{};
  Sightings sightings_;
  KnownOrigin* last_origin_ = known_.data();

  std::optional<std::uint64_t> previous_time_;
  const StreamState* previous_stream_ = nullptr;
  unsigned layer_ = 0;
  bool is_in_hole_ = false;  ///< No event has come since the last one.
};

}  // namespace

ParsedChunk parse_chunk(const Chunk& chunk, Parsing& parsing, ChunkBuffers& buffers) {
  return ChunkParser{chunk, parsing, buffers}.parse();
}

}  // namespace tracebraid::text
