#include <algorithm>

#include "tests/support/reading.hpp"
#include "tests/writers/random_trace.hpp"
// After GoogleTest, which it needs.
#include <rapidcheck/gtest.h>

namespace tracebraid::test {
namespace {

class EveryFormat : public testing::TestWithParam<const writers::Format*> {};

/// Each CPU's events, without those that LTT 2.2 frames a block with.
std::map<int, std::vector<Seen>> by_cpu(const Reading& reading) {
  std::map<int, std::vector<Seen>> all;
  for (const Seen& event : reading.events) {
    if (!event.name.starts_with("core.block_")) all[event.cpu].push_back(event);
  }
  return all;
}

bool is_same(const writers::Format& format, const writers::RandomTrace& trace, const writers::Sample& sample,
             const Seen& event) {
  return event.name == std::string{format.prefix} + trace.recipe.types[sample.type].name &&
         event.values == trace.values_of(sample) &&
         std::abs(event.time_ns - static_cast<std::int64_t>(sample.time_ns)) <=
             static_cast<std::int64_t>(format.precision_ns);
}

/// Removes the events of all chunks but one from the two ends of each CPU's list, and returns what is left.
std::vector<Seen> without_intact(const writers::Format& format, const writers::RandomTrace& trace, std::size_t hurt,
                                 std::map<int, std::vector<Seen>> seen) {
  for (std::size_t index = 0; index < std::min(hurt, trace.chunks.size()); ++index) {
    auto& events = seen[static_cast<int>(trace.chunks[index].cpu)];
    for (const writers::Sample& sample : trace.chunks[index].samples) {
      RC_ASSERT(!events.empty() && is_same(format, trace, sample, events.front()));
      events.erase(events.begin());
    }
  }
  for (std::size_t index = trace.chunks.size(); index-- > hurt + 1;) {
    auto& events = seen[static_cast<int>(trace.chunks[index].cpu)];
    for (const writers::Sample& sample : std::views::reverse(trace.chunks[index].samples)) {
      RC_ASSERT(!events.empty() && is_same(format, trace, sample, events.back()));
      events.pop_back();
    }
  }
  std::vector<Seen> rest;
  for (const auto& [cpu, events] : seen) rest.insert(rest.end(), events.begin(), events.end());
  return rest;
}

TEST_P(EveryFormat, ReadsWhatItsWriterWrote) {
  EXPECT_TRUE(rc::check([&format = *GetParam()](std::uint64_t seed) {
    const writers::RandomTrace trace{format, seed};
    const Scratch scratch;
    trace.write(format, scratch.path());
    const Reading reading{scratch.path()};

    RC_ASSERT(reading.gaps() == "");
    RC_ASSERT(without_intact(format, trace, trace.chunks.size(), by_cpu(reading)).empty());
    RC_ASSERT(std::ranges::is_sorted(times_of(reading)));
  }));
}

// Such blocks are read in lanes, which start at guesses.
RC_GTEST_PROP(LargeCtfBlock, GivesItsEventsAndNoLookalike, (std::uint64_t seed)) {
  const auto trace = writers::RandomTrace::crowded_block(seed, seed % 16 == 0 ? 50'000 : 3000);
  const Scratch scratch;
  trace.write(writers::ctf, scratch.path());
  const Reading reading{scratch.path()};

  RC_ASSERT(reading.gaps() == "");
  RC_ASSERT(std::ranges::equal(trace.chunks[0].samples, reading.events, [&trace](auto& sample, auto& event) {
    return is_same(writers::ctf, trace, sample, event);
  }));
}

TEST_P(EveryFormat, LosesNothingButTheDamagedBlock) {
  EXPECT_TRUE(rc::check([&format = *GetParam()](std::uint64_t seed, std::uint64_t choice) {
    const writers::RandomTrace trace{format, seed};
    // perf compresses all its records as one stream, so there it has no blocks.
    RC_PRE(&format != &writers::perf || trace.recipe.variant != 2);
    const Scratch scratch;
    std::mt19937_64 random{choice};
    const std::size_t hurt = random() % trace.chunks.size();
    const auto place = trace.write(format, scratch.path())[hurt];
    std::string junk(place.size, random() % 2 == 0 ? '\0' : '\xFF');
    if (random() % 2 == 0) std::ranges::generate(junk, [&random] { return static_cast<char>(random()); });
    // Either all of it, or all but its header.
    const std::size_t spared =
        &format == &writers::perf || random() % 2 == 0 ? 0 : std::min<std::size_t>(160, place.size / 2);
    overwrite(place.file, place.offset + spared, junk.substr(spared));
    const Reading reading{scratch.path()};

    const auto rest = without_intact(format, trace, hurt, by_cpu(reading));
    RC_ASSERT(std::ranges::all_of(
        rest, [&](const Seen& event) { return event.cpu == static_cast<int>(trace.chunks[hurt].cpu); }));
    RC_ASSERT(spared != 0 || rest.empty());
    const bool is_padding = junk.find_first_not_of('\0') == std::string::npos;
    RC_ASSERT(spared != 0 || is_padding || reading.results.damaged());
  }));
}

TEST_P(EveryFormat, ReportsAFileThatIsCutOrShrinksAfterOpening) {
  const writers::Format& format = *GetParam();
  const Scratch scratch;
  const auto places = write_ticks(format, scratch.path(), {.variant = &format == &writers::perf ? 1U : 0U},
                                  {ticks(0, {1000, 2000}), ticks(0, {3000, 4000})});
  const TraceSet before = open({scratch.path()});
  std::filesystem::resize_file(places[1].file, places[1].offset + 19);

  const Reading after{scratch.path()};
  EXPECT_THAT(after.gaps(), HasSubstr(places[1].file.string()));
  EXPECT_EQ(after.results.summary.span, (TimeRange{Time{1000}, Time{2000}}));
  EXPECT_TRUE(run(before, {}, {}).damaged());
}

INSTANTIATE_TEST_SUITE_P(Readers, EveryFormat, testing::ValuesIn(writers::formats().begin(), writers::formats().end()),
                         [](const auto& one) { return std::string{one.param->name}; });

TEST(Losses, AreCountedAndPlacedInEveryFormatThatRecordsThem) {
  for (const auto& [format, begin, end] : {std::tuple{&writers::ctf, 2000, 4000},
                                           {&writers::marker, 2000, 4000},
                                           {&writers::ftrace, 2001, 3000},
                                           {&writers::perf, 2001, 3000}}) {
    const Scratch scratch;
    write_ticks(*format, scratch.path(), {.cpus = 2}, {ticks(1, {1000, 2000}), ticks(1, {3000, 4000}, 17)});
    const Results results = Reading{scratch.path()}.results;

    SCOPED_TRACE(format->name);
    ASSERT_EQ(results.gaps.size(), 1U);
    EXPECT_EQ(results.summary.lost_events, 17U);
    EXPECT_EQ(std::tuple(results.gaps[0].cpu, results.gaps[0].begin, results.gaps[0].end),
              std::tuple(1U, Time{begin}, Time{end}));
    EXPECT_FALSE(results.damaged());
  }
}

}  // namespace
}  // namespace tracebraid::test
