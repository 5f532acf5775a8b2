#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <thread>
#include <tracebraid/error.hpp>

#include "readers/symbols/address_spaces.hpp"
#include "readers/symbols/demangle.hpp"
#include "readers/symbols/range_index.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::symbols {
namespace {

TEST(Demangle, LeavesOutParametersResultsAndClones) {
  EXPECT_EQ(demangle("_ZN4demo5CodecIiE6encodeEi"), "demo::Codec<int>::encode");
  EXPECT_EQ(demangle("_Z4pickIiET_S0_.cold"), "pick<int>");
  EXPECT_EQ(demangle("_ZNK4demo3KeyltERKS0_"), "demo::Key::operator<");
  EXPECT_EQ(demangle("main"), "main");
  EXPECT_EQ(demangle("_Zebra"), "_Zebra");
}

TEST(Demangle, DropsRustsHashAndEscapes) {
  EXPECT_EQ(demangle("_ZN35_$LT$a..Tree$u20$as$u20$b..Drop$GT$4drop17h0123456789abcdefE"),
            "<a::Tree as b::Drop>::drop");
  EXPECT_EQ(demangle("_RNvNtCsjrHSEGnQ3l9_3std2rt5start"), "std::rt::start");
}

TEST(Demangle, GivesUpOnANameThatDoublesWithEachPart) {
  // Each argument is `a` of two copies of the one before.
  std::string symbol = "_Z1fI1aIiiE";
  for (const char before : std::string_view{"123456789ABCDEFGHIJKLMNOPQRSTUVWXY"})
    symbol += fmt::format("S0_IS{0}_S{0}_E", before);

  EXPECT_EQ(demangle(symbol + "Evv"), symbol + "Evv");
  EXPECT_EQ(demangle(symbol.substr(0, 22) + "Evv"), "f<a<int, int>, a<a<int, int>, a<int, int> > >");
}

RC_GTEST_PROP(RangeIndex, FindsTheRangeThatStartsLast,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& spans)) {
  std::vector<RangeIndex<std::size_t>::Range> ranges;
  for (const auto& [begin, size] : spans) ranges.push_back({begin % 64U, (begin % 64U) + (size % 24U), ranges.size()});
  const RangeIndex<std::size_t> index{ranges};

  for (std::uint64_t address = 0; address < 96; ++address) {
    const RangeIndex<std::size_t>::Range* wanted = nullptr;
    for (const auto& range : ranges) {
      if (range.begin <= address && address < range.end && (wanted == nullptr || range.begin > wanted->begin))
        wanted = &range;
    }
    const auto* const found = index.find(address);
    RC_ASSERT((found != nullptr ? found->value + 1 : 0) == (wanted != nullptr ? wanted->value + 1 : 0));
  }
}

RC_GTEST_PROP(AddressSpaces, AgreeWithACopyOfEachProcessAtEachTime,
              (const std::vector<std::array<std::uint8_t, 4>>& changes)) {
  constexpr std::size_t pids = 3;
  constexpr std::size_t addresses = 16;
  // A mapping is known by its time, and 0 stands for none.
  using Machine = std::array<std::array<std::uint64_t, addresses>, pids>;
  std::vector<Machine> history(1);
  AddressSpaces spaces;
  for (const auto& [kind, who, first, second] : changes) {
    const std::uint64_t time = history.size();
    Machine& now = history.emplace_back(history.back());
    const std::size_t pid = who % pids;
    if (kind % 8 == 0) {
      spaces.add_exec(time, static_cast<std::int64_t>(pid));
      now[pid] = {};
    } else if (kind % 8 < 3) {
      spaces.add_fork(time, static_cast<std::int64_t>(pid), static_cast<std::int64_t>(first % pids));
      now[pid] = now[first % pids];
    } else {
      const auto [begin, end] = std::minmax({first % addresses, second % addresses});
      spaces.add_mapping(static_cast<std::int64_t>(pid), {time, begin, end});
      std::fill(now[pid].begin() + begin, now[pid].begin() + end, time);
    }
  }

  for (std::uint64_t time = 0; time < history.size(); ++time) {
    const std::size_t pid = time % pids;
    const auto [space, of_space] = spaces.of(static_cast<std::int64_t>(pid), time);
    for (std::uint64_t address = 0; address < addresses; ++address) {
      auto [mapping, validity] = space != nullptr ? space->find(address, time) : AddressSpace::Found{};
      validity.narrow(of_space);
      RC_ASSERT(validity.holds_at(time));
      for (const std::uint64_t when : {time, validity.since, std::min(validity.until, history.size()) - 1})
        RC_ASSERT((mapping != nullptr ? mapping->time : 0) == history[when][pid][address]);
    }
  }
}

TEST(StackTable, RefusesOnlyWhatIsNewPastEachLimit) {
  const Code code{module_at("/app")};
  StackTable table{{{"stacks", 2, ""}, {"frames", 4, ""}, {"addresses", 3, ""}}};
  StackTable::Recent recent;
  const auto refusal_of = [&](const std::vector<std::uint64_t>& addresses) -> std::string {
    try {
      std::vector<const Location*> locations;
      for (const std::uint64_t address : addresses) locations.push_back(table.location(code, address));
      table.intern(locations, Ending::unremarkable, recent);
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  };

  EXPECT_EQ(refusal_of({1, 2, 3}), "none");
  EXPECT_THAT(refusal_of({2, 3}), testing::HasSubstr("frames limit of 4"));
  EXPECT_EQ(refusal_of({2}), "none");
  EXPECT_THAT(refusal_of({3}), testing::HasSubstr("stacks limit of 2"));
  EXPECT_EQ(refusal_of({1, 2, 3}), "none");
  EXPECT_THAT(refusal_of({4}), testing::HasSubstr("addresses limit of 3"));
}

TEST(StackTable, GivesEachStackOneIdOnAllThreads) {
  const Code code{module_at("/app")};
  StackTable table;
  std::array<std::vector<StackId>, 4> ids;
  {
    std::vector<std::jthread> threads;
    for (auto& own : ids) {
      threads.emplace_back([&code, &table, &own] {
        StackTable::Recent recent;
        for (std::uint64_t address = 0; address < 2000; ++address)
          own.push_back(table.intern(std::array{table.location(code, address), table.location(code, 1)},
                                     Ending::unremarkable, recent));
      });
    }
  }

  for (const auto& own : ids) EXPECT_EQ(own, ids.front());
  for (std::uint64_t address = 0; address < 2000; ++address)
    EXPECT_EQ(table.frames(ids[0][address]).back()->address, address);
}

}  // namespace
}  // namespace tracebraid::symbols
