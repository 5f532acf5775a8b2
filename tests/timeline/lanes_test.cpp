#include "tools/timeline/lanes.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

namespace tracebraid::timeline {
namespace {

using testing::ElementsAre;

/// Its beginning, its end, the time that it covers, its count, and the value of its longest part.
using Figures = std::array<std::int64_t, 5>;

LaneKey lane_of(std::int32_t id) { return {{0, id}, 0}; }

void add(Lanes& lanes, std::int32_t id, std::int64_t begin, std::int64_t end, std::int64_t value) {
  lanes.add(lane_of(id), Time{begin}, Time{end}, [value] { return Detail{.value = value}; });
}

std::vector<Figures> figures_of(const Lanes& lanes, std::int32_t id) {
  std::vector<Figures> all;
  for (const Box& box : lanes.boxes(lane_of(id))) {
    const bool has_longest = box.count == 1 || box.longest != Time{};
    all.push_back({box.begin.count(), box.end.count(), box.covered.count(), static_cast<std::int64_t>(box.count),
                   has_longest ? box.detail.value : 0});
  }
  return all;
}

TEST(Lanes, MergeShortBoxesOfOneBucketAndKeepLongOnesExact) {
  Lanes lanes{Time{16}};
  add(lanes, 1, 0, 2, 100);
  add(lanes, 1, 4, 9, 101);
  add(lanes, 1, 10, 11, 102);
  add(lanes, 1, 12, 40, 103);
  add(lanes, 1, 41, 42, 104);

  EXPECT_THAT(figures_of(lanes, 1),
              ElementsAre(Figures{0, 11, 8, 3, 101}, Figures{12, 40, 28, 1, 103}, Figures{41, 42, 1, 1, 104}));
  EXPECT_FALSE(lanes.is_exact());
}

TEST(Lanes, GrowCoarserOnlyAsFarAsTheBudgetNeeds) {
  Lanes lanes;
  for (std::int64_t begin = 0; begin < 64; begin += 4) add(lanes, 1, begin, begin + 1, begin);

  lanes.fit({16});
  EXPECT_EQ(lanes.resolution(), Time{});
  lanes.fit({2});
  EXPECT_EQ(lanes.resolution(), Time{32});
  EXPECT_THAT(figures_of(lanes, 1), ElementsAre(Figures{0, 29, 8, 8, 0}, Figures{32, 61, 8, 8, 32}));
}

RC_GTEST_PROP(Lanes, DoNotDependOnTheOrderOfBoxesOrOnWhoMergedThem, (std::uint32_t seed)) {
  std::minstd_rand random{seed};
  const auto below = [&random](std::uint64_t limit) { return static_cast<std::int32_t>(random() % limit); };
  std::vector<std::array<std::int32_t, 4>> boxes(300);
  for (auto& box : boxes) box = {below(3), below(4000) - 2000, below(1U << below(9)), below(4)};
  const Budget budget{static_cast<std::size_t>(below(100)), static_cast<std::size_t>(below(3))};

  const auto collect = [&](std::int32_t batch_size) {
    Lanes all;
    Lanes batch;
    for (const auto& [id, begin, length, value] : boxes) {
      add(batch, id, begin, begin + length, value);
      if (below(batch_size) != 0) continue;
      all.merge(batch);
      all.trim(budget);
      batch = Lanes{all.resolution()};
    }
    all.merge(batch);
    all.fit(budget);
    return all;
  };
  const Lanes at_once = collect(1'000'000);
  std::ranges::sort(boxes);
  const Lanes in_batches = collect(20);

  for (std::int32_t id = 0; id < 3; ++id) RC_ASSERT(figures_of(at_once, id) == figures_of(in_batches, id));
}

}  // namespace
}  // namespace tracebraid::timeline
