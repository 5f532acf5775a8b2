#include <algorithm>
#include <bit>
#include <boost/heap/d_ary_heap.hpp>
#include <cassert>
#include <map>
#include <set>
#include <tracebraid/cursor.hpp>

#include "engine/decode/auxiliary.hpp"
#include "engine/merge/block_merger.hpp"

namespace tracebraid {
namespace {

/// What the lanes of one cursor share.
struct Shared {
  std::set<std::pair<std::uint32_t, std::size_t>> damaged_blocks;  ///< Those met so far, by rank and number.
  std::vector<Gap> damage;
  /// The block of the event last returned. A lane that needs its buffer for another block swaps it for `spare`.
  const Block* in_use = nullptr;
  std::unique_ptr<Block> spare;
};

/// A place in one tracefile, between two events. It decodes a block only when an event of it is asked for.
class Lane {
 public:
  Lane(const TraceSet& traces, const Tracefile& tracefile, Shared& shared)
      : traces_{&traces}, tracefile_{&tracefile}, shared_{&shared} {}

  /// To before the first event whose key is at least `time`.
  void seek(Time time) {
    index_ = 0;
    for (number_ = first_block_reaching(*tracefile_, time); number_ < count() && info().start < time; ++number_) {
      const RecordRun slice = events();
      index_ = slice.count_before(time);
      if (index_ != slice.records.size()) return;
      index_ = 0;
    }
  }
  void seek(std::size_t number, std::size_t index) {
    number_ = std::min(number, count());
    index_ = number_ == count() ? 0 : std::min(index, events().records.size());
  }

  /// No later than the next event, and free to compute.
  [[nodiscard]] std::optional<Position> next_at_the_earliest() const {
    if (number_ == count()) return std::nullopt;
    return Position{info().start, tracefile_->rank, number_, index_};
  }
  std::optional<Position> next() {
    for (; number_ < count(); ++number_, index_ = 0) {
      if (index_ < events().records.size()) return position(index_);
    }
    return std::nullopt;
  }
  std::optional<Position> previous() {
    while (index_ == 0) {
      if (number_ == 0) return std::nullopt;
      --number_;
      index_ = events().records.size();
    }
    return position(index_ - 1);
  }

  // Each of these must follow the `next` or `previous` that found the event.
  /// Returns the key of the event after it, or `latest` if that is in another block.
  Time step_forward(Event& event) {
    const Block& block = *block_;
    assert(block.number == number_ && index_ < block.records.size());
    const Record* const record = &block.records[index_];
    event.place = detail::Place::of(block, *record, static_cast<std::uint32_t>(index_));
    return ++index_ == block.records.size() ? latest : std::max(floor_, block.merge_key(record[1]));
  }
  void step_back() { --index_; }

 private:
  [[nodiscard]] std::size_t count() const { return tracefile_->blocks.size(); }
  [[nodiscard]] const BlockInfo& info() const { return tracefile_->blocks[number_]; }
  Position position(std::size_t index) {
    const RecordRun slice = events();
    return {slice.key(slice.records[index]), tracefile_->rank, number_, index};
  }

  void load(std::size_t number) {
    if (block_ && block_.get() == shared_->in_use) std::swap(block_, shared_->spare);
    if (!block_) block_ = std::make_unique<Block>();
    block_->load(*traces_, *tracefile_, static_cast<std::uint32_t>(number));
    greatest_[number] = block_->records.empty() ? earliest : block_->span.end;
    drop_auxiliary_events(*block_);
  }

  RecordRun events() {
    if (!block_ || block_->number != number_) {
      floor_ = earliest;
      for (auto earlier = number_;
           earlier > 0 && latest_possible(*tracefile_, earlier - 1) > std::max(floor_, info().start); --earlier) {
        if (!greatest_.contains(earlier - 1)) load(earlier - 1);
        floor_ = std::max(floor_, greatest_[earlier - 1]);
      }
      load(number_);
      if (!block_->holes.empty() && shared_->damaged_blocks.emplace(tracefile_->rank, number_).second) {
        std::ranges::copy_if(Decoded::of(*block_).gaps, std::back_inserter(shared_->damage), &Gap::damaged);
      }
    }
    return {block_.get(), block_->records.span(), floor_};
  }

  const TraceSet* traces_;
  const Tracefile* tracefile_;
  Shared* shared_;
  std::size_t number_ = 0;
  std::size_t index_ = 0;
  std::unique_ptr<Block> block_;
  Time floor_ = earliest;
  std::map<std::size_t, Time> greatest_;  ///< Of each block decoded so far.
};

/// Finds the lane whose turn it is. Each node of the tree holds the lesser of its two children.
///
/// A heap would do, but which way it sifts cannot be predicted. A change here takes a fixed path from leaf to root,
/// with no branch.
class Tournament {
 public:
  explicit Tournament(std::size_t lanes) : nodes_(2 * std::bit_ceil(lanes), none) {}

  [[nodiscard]] bool empty() const { return nodes_[1] == none; }
  [[nodiscard]] std::uint32_t winner() const {
    return static_cast<std::uint32_t>(static_cast<std::uint64_t>(nodes_[1]) / 2);
  }
  [[nodiscard]] bool winner_is_exact() const { return (nodes_[1] & is_bound) == 0; }
  /// Enters the key of a lane's next event.
  void set(std::uint32_t lane, Time key) { rematch(lane, node_of(lane, key)); }
  /// Enters a key that the lane's next event has at least.
  void set_bound(std::uint32_t lane, Time key) { rematch(lane, node_of(lane, key) | is_bound); }
  /// Keeps the winner's key, as such a bound.
  void doubt_winner() { rematch(winner(), nodes_[1] | is_bound); }
  void remove(std::uint32_t lane) { rematch(lane, none); }

 private:
  using Node = __uint128_t;  ///< An entry, as one number that sorts by key and then by lane.
  static constexpr Node none = ~Node{0};
  static constexpr Node is_bound = 1;

  static Node node_of(std::uint32_t lane, Time key) {
    return Node{static_cast<std::uint64_t>((key - earliest).count())} << 64U | (std::uint64_t{lane} * 2);
  }

  void rematch(std::uint32_t lane, Node least) {
    Node* const nodes = nodes_.data();
    std::size_t place = (nodes_.size() / 2) + lane;
    for (; place > 1; place /= 2) {
      nodes[place] = least;
      const Node other = nodes[place ^ 1U];
      least ^= (least ^ other) & -static_cast<Node>(other < least);
    }
    nodes[1] = least;
  }

  std::vector<Node> nodes_;
};

}  // namespace

/// The plain merge by least key, forwards and backwards.
class Cursor::Merge {
 public:
  Merge(TraceSet traces, const Tracefile* only)
      : traces_{std::move(traces)},
        first_rank_{only != nullptr ? only->rank : 0},
        ahead_{only != nullptr ? 1 : traces_.tracefiles().size()} {
    for (const Tracefile* tracefile : traces_.tracefiles()) {
      if (only == nullptr || tracefile == only) lanes_.emplace_back(traces_, *tracefile, shared_);
    }
    restart();
  }

  Position position() { return settle() ? lanes_[ahead_.winner()].next().value() : Position{}; }

  const Event* next() {
    if (!ahead_.winner_is_exact()) [[unlikely]] {
      shared_.in_use = nullptr;
      if (!settle()) return nullptr;
    }
    const std::uint32_t number = ahead_.winner();
    const Time key = lanes_[number].step_forward(current_);
    shared_.in_use = &Block::of(current_);
    if (key != latest) [[likely]] {
      ahead_.set(number, key);
    } else {
      ahead_.doubt_winner();
    }
    return &current_;
  }

  void seek(const Position& target) {
    for (std::uint32_t rank = first_rank_; rank < first_rank_ + lanes_.size(); ++rank) {
      if (target.time >= latest) {
        lane(rank).seek(~std::size_t{0}, 0);
      } else if (rank == target.tracefile && (target.block != 0 || target.index != 0)) {
        lane(rank).seek(target.block, target.index);
      } else {
        lane(rank).seek(target.time + Time{rank < target.tracefile ? 1 : 0});
      }
    }
    restart();
  }

  /// Returns how many events it went back over.
  std::int64_t rewind(std::uint64_t events) {
    boost::heap::d_ary_heap<Position, boost::heap::arity<4>> behind;
    const auto offer = [&behind](Lane& source) {
      if (const auto previous = source.previous()) behind.push(*previous);
    };
    std::ranges::for_each(lanes_, offer);
    std::uint64_t moved = 0;
    for (; moved < events && !behind.empty(); ++moved) {
      Lane& source = lane(behind.top().tracefile);
      behind.pop();
      source.step_back();
      offer(source);
    }
    restart();
    return static_cast<std::int64_t>(moved);
  }

  [[nodiscard]] std::span<const Gap> damage() const { return shared_.damage; }

 private:
  Lane& lane(std::uint32_t rank) { return lanes_[rank - first_rank_]; }
  void restart() {
    for (std::uint32_t number = 0; number < lanes_.size(); ++number) {
      const auto bound = lanes_[number].next_at_the_earliest();
      bound ? ahead_.set_bound(number, bound->time) : ahead_.remove(number);
    }
  }
  /// A lane's entry is only a lower bound until it wins, so lanes whose turn is far off decode nothing.
  /// Returns false at the end.
  bool settle() {
    while (!ahead_.empty() && !ahead_.winner_is_exact()) {
      const std::uint32_t number = ahead_.winner();
      const auto next = lanes_[number].next();
      next ? ahead_.set(number, next->time) : ahead_.remove(number);
    }
    return !ahead_.empty();
  }

  TraceSet traces_;
  std::uint32_t first_rank_;
  Shared shared_;
  std::vector<Lane> lanes_;
  Tournament ahead_;
  Event current_{};
};

Cursor::Cursor(TraceSet traces) : merge_{std::make_unique<Merge>(std::move(traces), nullptr)} {}
Cursor::Cursor(TraceSet traces, const Tracefile& tracefile)
    : merge_{std::make_unique<Merge>(std::move(traces), &tracefile)} {}
Cursor::Cursor(Cursor&& other) noexcept = default;
Cursor& Cursor::operator=(Cursor&& other) noexcept = default;
Cursor::~Cursor() = default;

const Event* Cursor::next() { return merge_->next(); }
Position Cursor::position() const { return merge_->position(); }
std::span<const Gap> Cursor::damage() const { return merge_->damage(); }
void Cursor::seek(const Position& position) { merge_->seek(position); }
void Cursor::seek(Time time) { seek(Position{std::clamp(time, earliest, latest)}); }

void Cursor::seek(Time offset, From from) {
  advance(0, from);
  if (position() == Position{} && advance(-1) == 0) return;
  seek(position().time + std::clamp(offset, earliest, latest));
}

std::int64_t Cursor::advance(std::int64_t events, From from) {
  if (from != From::current) seek(from == From::start ? earliest : latest);
  if (events < 0) return -merge_->rewind(-static_cast<std::uint64_t>(events));
  std::int64_t moved = 0;
  while (moved < events && next() != nullptr) ++moved;
  return moved;
}

}  // namespace tracebraid
