#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tracebraid::python {

enum class ColumnType : std::uint8_t {
  int64,
  uint64,
  int128,  ///< For a column with both signed and unsigned 64-bit values, which no narrower type holds.
  real,
  boolean,
  text,
  bytes,
  label,  ///< Text from a list that is known beforehand, as its place in that list.
};

struct ColumnSchema {
  std::string name;
  ColumnType type = ColumnType::int64;
  /// The different texts that a column can hold, if they are known. Its source can then also fill it as `label`.
  std::vector<std::string> labels{};
  /// For text and bytes: rows refer to a list of strings, which holds one that is repeated only a few times.
  bool shares_strings = false;
};
using Schema = std::vector<ColumnSchema>;

/// The cells of one column in some consecutive rows, laid out as Arrow wants them unless it shares strings.
///
/// Cells are set in rising order, and those that are skipped are null. A column takes no memory until one is set, since
/// most events have few of all the fields.
class Column {
 public:
  Column(const ColumnSchema& schema, std::size_t expected_rows)
      : type_{schema.type}, shares_strings_{schema.shares_strings}, expected_rows_{expected_rows} {}

  /// For the 64-bit types, booleans and labels. A real comes as its bits.
  void set_word(std::size_t row, std::uint64_t word) {
    mark(row);
    words_[row] = word;
  }
  /// The same for many of the expected rows, in any order, and much faster. `read(row)` returns an optional word.
  template <class Rows, class Read>
  void set_words(const Rows& rows, Read read) {
    if (present_.empty()) resize(expected_rows_);
    // In locals, or each store of a byte would make the compiler load them again.
    std::uint8_t* const present = present_.data();
    std::uint64_t* const words = words_.data();
    std::size_t count = 0;
    for (const std::size_t row : rows) {
      const std::optional<std::uint64_t> word = read(row);
      if (!word) continue;
      present[row] = 1;
      words[row] = *word;
      ++count;
    }
    value_count_ += count;
  }
  /// For any type but `bytes`: a real column takes the integer's value, and a text column its digits.
  void set_integer(std::size_t row, std::uint64_t bits, bool is_signed);
  /// For a real or a text column.
  void set_real(std::size_t row, double value);
  /// Bytes that are not UTF-8 become U+FFFD.
  void set_text(std::size_t row, std::string_view text) {
    if (!set_if_recent(row, text)) add_text(row, text);
  }
  /// For a column of bytes, or for text that is known to be UTF-8.
  void set_bytes(std::size_t row, std::string_view bytes) {
    if (!set_if_recent(row, bytes)) add_bytes(row, bytes);
  }
  /// Call this before reading.
  void finish(std::size_t rows);

  [[nodiscard]] ColumnType type() const { return type_; }
  /// How many cells are not null. If none, the two spans below are empty.
  [[nodiscard]] std::size_t value_count() const { return value_count_; }
  /// For each row, 1 if it has a value and otherwise 0.
  [[nodiscard]] std::span<const std::uint8_t> present() const { return present_; }
  /// A word for each row; two for `int128`; for text and bytes, where each row begins and the last one ends.
  /// With shared strings, the number of each row's string.
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }
  [[nodiscard]] const char* bytes() const { return bytes_.data(); }
  [[nodiscard]] std::size_t string_count() const { return string_ends_.size(); }
  [[nodiscard]] std::string_view string(std::size_t number) const {
    const std::size_t begin = number == 0 ? 0 : string_ends_[number - 1];
    return {bytes_.data() + begin, string_ends_[number] - begin};
  }

 private:
  /// Any hash will do, since a miss only stores a string once more. This one costs the same for every length.
  std::uint32_t& recent(std::string_view text) {
    const auto byte = [text](std::size_t place) { return text.empty() ? 0U : static_cast<unsigned char>(text[place]); };
    return recent_[(text.size() + (3 * byte(0)) + (5 * byte(text.size() / 2)) + (7 * byte(text.size() - 1))) %
                   recent_.size()];
  }
  bool set_if_recent(std::size_t row, std::string_view text) {
    if (string_count() == 0) return false;
    const std::size_t number = recent(text);
    if (string(number) != text) return false;
    set_word(row, number);
    return true;
  }
  void add_text(std::size_t row, std::string_view text);
  void add_bytes(std::size_t row, std::string_view bytes);
  [[nodiscard]] bool holds_offsets() const;
  void mark(std::size_t row) {
    if (row >= present_.size()) [[unlikely]] {
      resize(row < expected_rows_ ? expected_rows_ : 2 * (row + 1));
    }
    present_[row] = 1;
    ++value_count_;
  }
  void fill_offsets(std::size_t rows) {
    while (rows_with_offsets_ < rows) words_[++rows_with_offsets_] = bytes_.size();
  }
  void resize(std::size_t rows);

  ColumnType type_;
  bool shares_strings_;
  std::size_t expected_rows_;
  std::size_t value_count_ = 0;
  std::size_t rows_with_offsets_ = 0;
  std::vector<std::uint8_t> present_;
  std::vector<std::uint64_t> words_;
  std::string bytes_;
  std::vector<std::size_t> string_ends_;
  std::array<std::uint32_t, 32> recent_{};  ///< Numbers of strings.
};

/// Some consecutive rows.
struct RowBatch {
  RowBatch(const Schema& schema, std::size_t expected_rows);
  /// Call this when `rows` is final.
  void finish();

  std::size_t rows = 0;
  std::vector<Column> columns;
};

inline bool has_offsets(ColumnType type) { return type == ColumnType::text || type == ColumnType::bytes; }

/// Finds the one type that holds all of a column's values exactly.
struct ValueKinds {
  bool boolean = false;
  bool signed_integer = false;
  bool unsigned_64_bit = false;
  bool small_integer = false;  ///< A real holds it exactly.
  bool large_integer = false;
  bool real = false;
  bool bytes = false;
  bool text = false;

  [[nodiscard]] ColumnType common_type() const;
};

}  // namespace tracebraid::python
