#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <span>
#include <utility>

namespace tracebraid::packed {

/// No event ends here.
inline constexpr std::uint64_t nowhere = 0;

/// Finds where the events in a part of a block start, at several places at once.
///
/// An event's end follows from its id, so each step along a block waits for three loads in a row. Lanes that move in
/// step overlap those waits. But a lane can only guess where to start, so what it finds counts only if the true chain
/// of events arrives exactly there. A wrong guess costs time, and changes nothing else.
///
/// `Steps` has `after(position, limit)`, which gives `nowhere` for an event that it cannot step over by `limit`;
/// `quickly_after`, which may instead give any place past `limit`; and `guess(from, limit)`.
template <class Steps>
class Lanes {
 public:
  static constexpr std::size_t lane_count = 8;
  static constexpr std::uint64_t least_share_bytes = 2U << 10;
  static constexpr std::uint64_t least_bytes = lane_count * least_share_bytes;
  static constexpr std::uint64_t most_bytes = 512U << 10;

  /// Consecutive events, if the first is one.
  struct Chain {
    std::span<const std::uint32_t> starts;
    std::uint64_t end = 0;
  };

  /// The two places are in bytes, and from `least_bytes` to `most_bytes` apart. The chains come in rising order.
  std::span<const Chain> find(const Steps& steps, std::uint64_t begin, std::uint64_t end) {
    assert(begin < end && end - begin <= most_bytes);
    steps_ = &steps;
    unshared_ = begin;
    end_ = end;
    chain_count_ = 0;
    failed_guesses_ = 0;
    for (Lane& lane : lanes_) {
      lane.limit = 0;
      if (!start_chain(lane, 0, 0)) return {};
    }
    follow(std::make_index_sequence<lane_count>{});
    const auto chains = std::span{chains_}.first(chain_count_);
    std::ranges::sort(chains, {}, [](const Chain& chain) { return chain.starts.front(); });
    return chains;
  }

 private:
  static constexpr std::size_t most_steps = 6000;
  static constexpr std::size_t most_chains = 160;

  struct Lane {
    std::uint64_t position, limit;
    std::size_t first_step;  ///< Of its present chain.
    std::array<std::uint32_t, most_steps> starts;
  };

  /// In what is left of the lane's share after `from`, or else in a new share.
  bool start_chain(Lane& lane, std::size_t step, std::uint64_t from) {
    constexpr std::uint64_t search_bytes = 512;
    constexpr unsigned most_failed_guesses = 6;
    while (failed_guesses_ < most_failed_guesses && chain_count_ + lane_count < most_chains) {
      if (from + search_bytes > lane.limit) {
        if (end_ - unshared_ < search_bytes) break;
        // Shares shrink towards the end, since all lanes stop when the first finds nothing left to do.
        const std::uint64_t share = std::max(least_share_bytes, (end_ - unshared_) / (lane_count + 2));
        from = unshared_;
        lane.limit = unshared_ = std::min(end_, from + share);
      }
      lane.position = steps_->guess(from, from + search_bytes);
      lane.first_step = step;
      if (lane.position != nowhere) return true;
      ++failed_guesses_;
      from = lane.limit;
    }
    lane.first_step = most_steps;
    return false;
  }

  void end_chain(const Lane& lane, std::size_t step) {
    if (lane.first_step < step)
      chains_[chain_count_++] = {std::span{lane.starts}.subspan(lane.first_step, step - lane.first_step),
                                 lane.position};
  }

  /// Returns the lane's next position, or `nowhere` to stop all lanes.
  [[gnu::noinline]] std::uint64_t step_slowly(Lane& lane, std::size_t step, std::uint64_t position) {
    for (lane.position = position;;) {
      lane.starts[step] = static_cast<std::uint32_t>(lane.position);
      if (const std::uint64_t next = steps_->after(lane.position, lane.limit); next != nowhere) return next;
      end_chain(lane, step);
      if (!start_chain(lane, step, lane.position + 1)) return nowhere;
    }
  }

  template <std::size_t... Index>
  [[gnu::noinline]] void follow(std::index_sequence<Index...> /*all*/) {
    const Steps steps = *steps_;
    std::array positions{static_cast<std::uint32_t>(lanes_[Index].position)...};
    std::size_t step = 0;
    std::size_t ahead = 0;  ///< How many lanes took the last step.
    const auto advance = [&](std::size_t index, std::uint32_t& position) __attribute__((always_inline)) {
      Lane& lane = lanes_[index];
      lane.starts[step] = position;
      const std::uint32_t next = steps.quickly_after(position);
      if (next <= static_cast<std::uint32_t>(lane.limit)) [[likely]] {
        position = next;
        return true;
      }
      position = static_cast<std::uint32_t>(step_slowly(lane, step, position));
      if (position == nowhere) ahead = index;
      return position != nowhere;
    };
    while (step < most_steps && (advance(Index, positions[Index]) && ...)) ++step;
    ((lanes_[Index].position = positions[Index], end_chain(lanes_[Index], step + (Index < ahead ? 1 : 0))), ...);
  }

  const Steps* steps_;
  std::uint64_t unshared_, end_;
  std::size_t chain_count_;
  unsigned failed_guesses_;
  std::array<Chain, most_chains> chains_;
  std::array<Lane, lane_count> lanes_;
};

}  // namespace tracebraid::packed
