#pragma once

#include <cstdint>
#include <random>
#include <tracebraid/pass.hpp>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/decode/layout.hpp"

namespace tracebraid::test {

/// The times of each block's events. A negative time makes its block fail to decode.
using BlockTimes = std::vector<std::int64_t>;
using TracefileTimes = std::vector<BlockTimes>;

/// A format without files. An event is named "even" or "odd" after its time, and its field `serial` tells which it is.
class MemoryDecoder final : public Decoder {
 public:
  explicit MemoryDecoder(std::vector<TracefileTimes> times) : times_{std::move(times)} {}

  static std::uint64_t serial(std::size_t tracefile, std::size_t block, std::size_t index) {
    return tracefile << 40U | block << 20U | index;
  }

  void decode(Block& block) const override {
    const BlockTimes& times = times_[block.tracefile->rank][block.number];
    block.resize(8 * times.size());
    EventWriter writer{block};
    for (std::size_t index = 0; index < times.size(); ++index) {
      if (times[index] < 0) throw DecodeError{"a planted fault"};
      const std::uint64_t value = serial(block.tracefile->rank, block.number, index);
      std::memcpy(&block.bytes[8 * index], &value, 8);
      writer.add(static_cast<std::uint64_t>(times[index]), static_cast<std::uint32_t>(times[index] % 2), 64 * index,
                 64 * (index + 1));
    }
  }

 private:
  std::vector<TracefileTimes> times_;
};

/// `slack` must cover how far time steps back. The blocks' headers give no end times.
inline TraceSet memory_trace(const std::vector<TracefileTimes>& times, Time slack = {}) {
  std::vector<Trace> traces(1);
  Trace& trace = traces.front();
  for (const char* name : {"even", "odd"}) {
    EventType& type = trace.types.emplace_back();
    type.name = name;
    type.payload = settled(structure_type({integer_type("serial", 8, false, native_order)}));
    compile(type);
  }
  for (const TracefileTimes& blocks : times) {
    Tracefile& tracefile = trace.tracefiles.emplace_back();
    tracefile.cpu = static_cast<unsigned>(trace.tracefiles.size() - 1);
    tracefile.files = {"memory"};
    tracefile.slack = slack;
    for (const BlockTimes& block : blocks)
      tracefile.blocks.push_back({0, 0, 8 * block.size(), block.empty() ? latest : Time{std::abs(block.front())}});
  }
  trace.decoder = std::make_shared<MemoryDecoder>(times);
  return TraceSet{std::move(traces)};
}

inline constexpr Time random_slack{2000};

/// With ties, empty tracefiles, long pauses, and times that step back by less than `random_slack`.
inline std::vector<TracefileTimes> random_times(std::uint64_t seed, std::uint64_t most_per_block) {
  std::mt19937_64 random{seed};
  std::vector<TracefileTimes> times(1 + (random() % 9));
  const std::uint64_t step = std::uint64_t{1} << (random() % 24);
  const bool steps_back = random() % 2 == 0;
  for (TracefileTimes& blocks : times) {
    auto clock = static_cast<std::int64_t>(1000 + (random() % 1000));
    blocks.resize(random() % 6);
    for (BlockTimes& block : blocks) {
      block.resize(1 + (random() % most_per_block));
      if (random() % 8 == 0) clock += std::int64_t{1} << (random() % 56);
      for (std::int64_t& time : block) {
        clock += static_cast<std::int64_t>(random() % (step + 1));
        time = clock - (steps_back && random() % 16 == 0 ? static_cast<std::int64_t>(random() % 1000) : 0);
      }
    }
  }
  return times;
}

/// The merge as it is defined: the tracefile whose next event is earliest goes next, and the first wins ties.
inline std::vector<std::uint64_t> merged_by_definition(const std::vector<TracefileTimes>& times) {
  std::vector<std::vector<std::pair<std::int64_t, std::uint64_t>>> pending(times.size());
  for (std::size_t file = 0; file < times.size(); ++file) {
    for (std::size_t block = 0; block < times[file].size(); ++block) {
      for (std::size_t index = 0; index < times[file][block].size(); ++index)
        pending[file].emplace_back(times[file][block][index], MemoryDecoder::serial(file, block, index));
    }
    std::ranges::reverse(pending[file]);
  }
  std::vector<std::uint64_t> serials;
  while (std::erase_if(pending, [](const auto& events) { return events.empty(); }), !pending.empty()) {
    auto& next = *std::ranges::min_element(pending, {}, [](const auto& events) { return events.back().first; });
    serials.push_back(next.back().second);
    next.pop_back();
  }
  return serials;
}

/// An ordered hook whose constructor is a function.
class Inline final : public Hook {
 public:
  Inline(OrderedSetup& setup, const std::function<void(OrderedSetup&)>& build) { build(setup); }
  void finish(Results& /*results*/) override {}
};

inline Results run_inline(const TraceSet& traces, const std::function<void(OrderedSetup&)>& build, Pass pass = {},
                          Registry registry = {}) {
  const ThreadAllowance allowance{pass.threads};
  registry.add_ordered<Inline>("inline", "", build);
  pass.hooks.emplace_back("inline");
  return run(traces, registry, pass);
}

}  // namespace tracebraid::test
