#include "hooks/groups/group_table.hpp"

#include <cmath>
#include <cstring>
#include <tracebraid/add_up.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::groups {
namespace {

constexpr int mantissa_bits = std::numeric_limits<double>::digits;

/// -0 equals 0, so the two must not be told apart by which came first.
double without_negative_zero(double real) { return real == 0 ? 0.0 : real; }

}  // namespace

std::uint64_t PackedKey::bits_of(double real) {
  return std::bit_cast<std::uint64_t>(std::isnan(real) ? std::nan("") : without_negative_zero(real));
}

void PackedKey::put_text(std::string_view text) {
  put(Tag::text, text.size());
  const std::size_t first = words_.size();
  words_.resize(first + words_for(text.size()));
  if (!text.empty()) std::memcpy(&words_[first], text.data(), text.size());
}

Row PackedKey::unpack(Words words) {
  Row cells;
  while (!words.empty()) {
    const auto tag = static_cast<Tag>(words[0]);
    const std::uint64_t word = words[1];
    words = words.subspan(2);
    Cell& cell = cells.emplace_back();
    if (tag == Tag::natural) cell = to_cell(word);
    if (tag == Tag::negative) cell = static_cast<std::int64_t>(word);
    if (tag == Tag::real) cell = std::bit_cast<double>(word);
    if (tag == Tag::text) {
      cell = to_cell(std::string_view{reinterpret_cast<const char*>(words.data()), word});
      words = words.subspan(words_for(word));
    }
  }
  return cells;
}

void IntegerFigures::merge(const IntegerFigures& other) {
  natural.merge(other.natural);
  total += other.total;
  negative_count += other.negative_count;
  least_negative = std::min(least_negative, other.least_negative);
  greatest_negative = std::max(greatest_negative, other.greatest_negative);
}

Row IntegerFigures::cells() const {
  Row row{negative_count != 0 ? to_cell(least_negative) : to_cell(natural.min()),
          natural.count() != 0 ? to_cell(natural.max()) : to_cell(greatest_negative), Cell{}, Cell{}};
  if (!total_fits()) return row;
  row[2] = total < 0 ? to_cell(static_cast<std::int64_t>(total)) : to_cell(static_cast<std::uint64_t>(total));
  if (negative_count == 0) row[3] = to_cell(natural);
  return row;
}

void RealFigures::add(double value) {
  if (std::isnan(value)) return;
  ++count;
  least = std::min(least, without_negative_zero(value));
  greatest = std::max(greatest, without_negative_zero(value));
  if (std::isinf(value)) {
    infinite_total += value;
    return;
  }
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  mantissas[exponent - mantissa_bits] += static_cast<std::int64_t>(std::ldexp(fraction, mantissa_bits));
}

void RealFigures::merge(const RealFigures& other) {
  for (const auto& [exponent, sum] : other.mantissas) mantissas[exponent] += sum;
  infinite_total += other.infinite_total;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
  count += other.count;
}

Row RealFigures::cells() const {
  if (count == 0) return Row(3);
  // The greatest come first, so that those which cancel do so before they can swallow the small ones.
  long double total = infinite_total;
  for (const auto& [exponent, sum] : mantissas | std::views::reverse)
    total += std::ldexp(static_cast<long double>(sum), exponent);
  return {least, greatest, std::isnan(total) ? Cell{} : Cell{static_cast<double>(total)}};
}

GroupTable::Entry& GroupTable::find_or_add(PackedKey::Words key) {
  if (const auto found = groups_.find(key); found != groups_.end()) return *found;
  Entry& entry = *groups_.try_emplace(std::vector(key.begin(), key.end())).first;
  if (groups_.size() > most_groups) {
    throw UsageError{"--group-by: over the groups limit of " + format_count(most_groups) +
                     " keys; choose fewer events, or a coarser key such as 'ptr >> 20'"};
  }
  return entry;
}

void GroupTable::merge(const GroupTable& other) {
  for (const auto& [key, from] : other.groups_) {
    Group& into = find_or_add(key).second;
    into.count += from.count;
    if (from.integers) made(into.integers).merge(*from.integers);
    if (from.reals) made(into.reals).merge(*from.reals);
  }
}

}  // namespace tracebraid::groups
