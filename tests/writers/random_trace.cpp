#include "tests/writers/random_trace.hpp"

#include <fmt/core.h>

#include <random>
#include <utility>

namespace writers {
namespace {

using enum Spec::Kind;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_{seed} {}

  unsigned below(unsigned bound) { return static_cast<unsigned>(engine_() % bound); }

  /// `depth` is how many more levels may follow. A sequence stands only directly in a structure.
  Spec spec(std::string name, bool nests, unsigned depth, bool is_member) {
    auto kind = static_cast<Spec::Kind>(below(nests && depth > 0 ? 7 : 4));
    if ((kind == real && !nests) || (kind == sequence && !is_member)) kind = natural;
    if (kind == structure) return structure_of(std::move(name), nests, depth - 1, 1);
    Spec made{kind, std::move(name), kind == real ? 4U << below(2) : 1U << below(4)};
    if (kind == array) made.size = 1 + below(3);
    if (kind == array || kind == sequence) made.parts.push_back(spec("", nests, depth - 1, false));
    return made;
  }

  Spec structure_of(std::string name, bool nests, unsigned depth, unsigned fewest) {
    Spec made{structure, std::move(name)};
    for (unsigned count = fewest + below(4); count > 0; --count)
      made.parts.push_back(spec(fmt::format("f{}", count), nests, depth, true));
    return made;
  }

  void fill(const Spec& type, std::vector<Leaf>& leaves) {
    const unsigned unused_bits = 64 - (8 * type.size);
    if (type.kind == natural) leaves.emplace_back(static_cast<std::int64_t>(engine_() >> unused_bits));
    if (type.kind == integer) leaves.emplace_back(static_cast<std::int64_t>(engine_()) >> unused_bits);
    if (type.kind == real) leaves.emplace_back((below(4000) - 2000.0) / 8);
    if (type.kind == string) leaves.emplace_back(std::string(below(20), static_cast<char>('a' + below(26))));
    unsigned repeats = type.kind == array ? type.size : 1;
    if (type.kind == sequence) leaves.emplace_back(std::int64_t{repeats = below(4)});
    for (; repeats > 0; --repeats) {
      for (const Spec& part : type.parts) fill(part, leaves);
    }
  }

 private:
  std::mt19937_64 engine_;
};

void spell(const Spec& type, std::span<const Leaf>& leaves, std::string& text) {
  const auto take = [&leaves]() -> const Leaf& { return std::exchange(leaves, leaves.subspan(1)).front(); };
  if (type.kind == natural) text += fmt::format("{} ", static_cast<std::uint64_t>(std::get<std::int64_t>(take())));
  if (type.kind > natural && type.kind <= string)
    std::visit([&text](const auto& value) { text += fmt::format("{} ", value); }, take());
  std::int64_t repeats = type.kind == array ? type.size : 1;
  if (type.kind == sequence) repeats = std::get<std::int64_t>(take());
  for (; repeats > 0; --repeats) {
    for (const Spec& part : type.parts) spell(part, leaves, text);
  }
}

/// The first id that does not fit a compact header.
constexpr unsigned second_set = 31;

/// Repeats the types from that id on, so that extended headers are as common as on a real kernel.
void add_second_set(std::vector<Spec>& types) {
  const std::vector<Spec> first_set = types;
  types.resize(second_set, first_set.front());
  types.insert(types.end(), first_set.begin(), first_set.end());
  for (std::size_t id = first_set.size(); id < types.size(); ++id) types[id].name += std::to_string(id);
}

}  // namespace

RandomTrace::RandomTrace(const Format& format, std::uint64_t seed) {
  Dice dice{seed};
  recipe = {.cpus = 2 + dice.below(3),
            .is_big_endian = dice.below(2) == 0,
            .word_bytes = 4U << dice.below(2),
            .is_aligned = dice.below(2) == 0,
            .variant = dice.below(format.variants),
            .block_bytes = dice.below(4) == 0 ? 65536U : 4096U};
  if (dice.below(2) == 0) recipe.properties["vendor_field"] = "migrate_disable";
  for (unsigned count = dice.below(8) == 0 ? 40 : 1 + dice.below(4); count > 0; --count) {
    recipe.types.push_back(dice.structure_of(fmt::format("event{}", count), format.nests, 2, 0));
  }
  std::vector<std::uint64_t> clocks(recipe.cpus, 4'000'000'000 + (std::uint64_t{dice.below(1'000'000)} * 1000));
  for (unsigned number = 0, count = recipe.cpus + dice.below(10); number < count; ++number) {
    Chunk& chunk = chunks.emplace_back();
    chunk.cpu = number < recipe.cpus ? number : dice.below(recipe.cpus);
    for (unsigned events = 1 + dice.below(8); events > 0; --events) {
      // Ties, short steps, and steps that wrap a counter of 27 bits or, in all, one of 32.
      const unsigned most_microseconds = std::array{1U, 50U, 100'000U, 900'000U}[dice.below(4)];
      Sample& sample = chunk.samples.emplace_back();
      sample.time_ns = clocks[chunk.cpu] += std::uint64_t{dice.below(most_microseconds)} * 1000;
      sample.type = dice.below(static_cast<unsigned>(recipe.types.size()));
      dice.fill(recipe.types[sample.type], sample.leaves);
    }
  }
}

RandomTrace RandomTrace::crowded_block(std::uint64_t seed, unsigned events) {
  RandomTrace trace{ctf, seed};
  Dice dice{seed};
  trace.recipe.is_aligned = false;
  trace.recipe.block_bytes = 8;
  const Spec number{natural, "number", 4};
  const Spec text{string, "text"};
  trace.recipe.types = {{structure, "bare", 0, {{natural, "byte", 1}}},
                        {structure, "named", 0, {number, text}},
                        {structure, "decoy", 0, {{array, "bytes", 70, {{natural, "", 1}}}}},
                        {structure, "twice_named", 0, {text, {string, "other"}}},
                        {structure, "irregular", 0, {{sequence, "numbers", 1, {number}}}}};
  const bool has_second_set = dice.below(2) == 0;
  if (has_second_set) add_second_set(trace.recipe.types);
  const bool is_compact = trace.recipe.variant % 2 == 1;
  const unsigned rarity = std::array{2U, 30U, 3000U}[dice.below(3)];
  const unsigned usual_types = 1 + dice.below(3);
  trace.chunks.assign(1, {});
  for (std::uint64_t clock = 1000; events > 0; --events) {
    Sample& sample = trace.chunks[0].samples.emplace_back();
    sample.time_ns = clock += dice.below(rarity) == 0 ? std::uint64_t{dice.below(5000)} << 20U : dice.below(3000);
    const unsigned shape = dice.below(dice.below(rarity) == 0 ? 5 : usual_types);
    sample.type = shape + (has_second_set ? second_set * dice.below(2) : 0);
    if (shape != 2) dice.fill(trace.recipe.types[sample.type], sample.leaves);
    if (shape == 1 && dice.below(8) == 0) sample.leaves[1] = std::string(dice.below(rarity == 2 ? 2000 : 200), 'x');
    if (shape != 2) continue;
    Bytes fakes{trace.recipe.is_big_endian};
    for (std::uint64_t stamp = 1; fakes.size() < 70; ++stamp)
      (is_compact ? fakes.u32(fakes.is_big_endian ? stamp : stamp << 5U) : fakes.u16(0).u32(stamp)).u8(1);
    for (const unsigned char byte : fakes.data) sample.leaves.emplace_back(std::int64_t{byte});
  }
  return trace;
}

std::vector<Placement> RandomTrace::write(const Format& format, const std::filesystem::path& folder) const {
  const auto writer = format.make(folder, recipe);
  for (const Chunk& chunk : chunks) writer->add(chunk);
  return writer->finish();
}

std::string RandomTrace::values_of(const Sample& sample) const {
  std::string text;
  std::span leaves{sample.leaves};
  spell(recipe.types[sample.type], leaves, text);
  return text;
}

}  // namespace writers
