#include "engine/results/row_sort.hpp"

#include <algorithm>
#include <bit>

// Each look at a row misses the cache, and a comparison sort looks at each of a million rows some forty times. So we
// copy one word out of each row, sort the words, and come back for the next word only to the rows that tie.

namespace tracebraid {
namespace {

/// A string's word has this many of its bytes, and then how many of them there are, or one more if it goes on.
constexpr std::size_t bytes_per_word = 7;

struct SortKey {
  std::uint64_t kind = 0;  ///< The cell's alternative, which `compare` looks at first.
  std::uint64_t word = 0;
  std::size_t row = 0;

  auto operator<=>(const SortKey&) const = default;
};

/// Rows that are equal in the criteria before `criterion`, and in the first `offset_bytes` of that one.
struct Tie {
  std::span<SortKey> keys;
  std::size_t criterion;
  std::size_t offset_bytes;
};

/// Words are in the order of their cells, among those of one kind.
std::uint64_t sort_word(const Cell& cell, std::size_t offset_bytes) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return static_cast<std::uint64_t>(*integer) ^ sign;
  if (const auto* natural = std::get_if<std::uint64_t>(&cell)) return *natural;
  if (const auto* real = std::get_if<double>(&cell)) {
    const auto bits = std::bit_cast<std::uint64_t>(*real);
    return (bits & sign) != 0 ? ~bits : bits | sign;
  }
  const auto* const text = std::get_if<std::string>(&cell);
  if (text == nullptr) return 0;
  const std::string_view rest = std::string_view{*text}.substr(offset_bytes, bytes_per_word + 1);
  std::uint64_t word = 0;
  for (std::size_t place = 0; place < bytes_per_word; ++place)
    word = (word | (place < rest.size() ? static_cast<std::uint8_t>(rest[place]) : 0U)) << 8U;
  return word | rest.size();
}

bool goes_on_after(const Cell& cell, std::size_t offset_bytes) {
  const auto* const text = std::get_if<std::string>(&cell);
  return text != nullptr && text->size() > offset_bytes;
}

/// Sorts a tie by its next word, and adds the ties that remain to `open`.
void break_tie(const Tie& tie, const std::vector<Row>& rows, Criterion by, std::vector<Tie>& open) {
  const std::uint64_t inverted = by.descends ? ~std::uint64_t{0} : 0;
  for (SortKey& key : tie.keys) {
    const Cell& cell = rows[key.row][by.column];
    key.kind = cell.index() ^ inverted;
    key.word = sort_word(cell, tie.offset_bytes) ^ inverted;
  }
  if (!std::ranges::is_sorted(tie.keys)) std::ranges::sort(tie.keys);

  const std::size_t next_offset = tie.offset_bytes + bytes_per_word;
  for (auto first = tie.keys.begin(); first != tie.keys.end();) {
    const auto differs = [first](const SortKey& key) { return key.kind != first->kind || key.word != first->word; };
    const std::span equal{first, std::find_if(first, tie.keys.end(), differs)};
    first = equal.end();
    if (equal.size() == 1) continue;
    const bool goes_on = goes_on_after(rows[equal.front().row][by.column], next_offset);
    open.push_back(goes_on ? Tie{equal, tie.criterion, next_offset} : Tie{equal, tie.criterion + 1, 0});
  }
}

}  // namespace

void sort_rows(std::vector<Row>& rows, std::span<const Criterion> criteria) {
  std::vector<SortKey> keys(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) keys[row].row = row;
  for (std::vector<Tie> open{{keys, 0, 0}}; !open.empty();) {
    const Tie tie = open.back();
    open.pop_back();
    if (tie.criterion < criteria.size()) break_tie(tie, rows, criteria[tie.criterion], open);
  }

  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const SortKey& key : keys) sorted.push_back(std::move(rows[key.row]));
  rows = std::move(sorted);
}

}  // namespace tracebraid
