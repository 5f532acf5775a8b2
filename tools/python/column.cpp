#include "tools/python/column.hpp"

#include <fmt/format.h>

#include <bit>
#include <tracebraid/text.hpp>

namespace tracebraid::python {

void Column::set_integer(std::size_t row, std::uint64_t bits, bool is_signed) {
  const auto as_signed = static_cast<std::int64_t>(bits);
  if (type_ == ColumnType::int128) {
    constexpr std::size_t low = std::endian::native == std::endian::little ? 0 : 1;
    mark(row);
    words_[(2 * row) + low] = bits;
    words_[(2 * row) + 1 - low] = is_signed && as_signed < 0 ? ~std::uint64_t{0} : 0;
  } else if (type_ == ColumnType::real) {
    set_real(row, static_cast<double>(as_signed));
  } else if (type_ == ColumnType::text) {
    set_bytes(row, is_signed ? fmt::to_string(as_signed) : fmt::to_string(bits));
  } else {
    set_word(row, bits);
  }
}

void Column::set_real(std::size_t row, double value) {
  type_ == ColumnType::text ? set_bytes(row, fmt::to_string(value))
                            : set_word(row, std::bit_cast<std::uint64_t>(value));
}

void Column::add_text(std::size_t row, std::string_view text) {
  unsigned all_bits = 0;
  for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
  const bool is_ascii = all_bits < 0x80;
  is_ascii ? add_bytes(row, text) : add_bytes(row, valid_utf8(text));
}

void Column::add_bytes(std::size_t row, std::string_view bytes) {
  mark(row);
  if (shares_strings_) {
    words_[row] = recent(bytes) = static_cast<std::uint32_t>(string_count());
    bytes_ += bytes;
    string_ends_.push_back(bytes_.size());
  } else {
    fill_offsets(row);
    bytes_ += bytes;
    words_[++rows_with_offsets_] = bytes_.size();
  }
}

bool Column::holds_offsets() const { return has_offsets(type_) && !shares_strings_; }

void Column::finish(std::size_t rows) {
  if (value_count_ == 0) {
    present_.clear();
    words_.clear();
    return;
  }
  resize(rows);
  if (holds_offsets()) fill_offsets(rows);
}

void Column::resize(std::size_t rows) {
  present_.resize(rows);
  words_.resize(type_ == ColumnType::int128 ? 2 * rows : rows + (holds_offsets() ? 1 : 0));
}

RowBatch::RowBatch(const Schema& schema, std::size_t expected_rows) {
  columns.reserve(schema.size());
  for (const ColumnSchema& column : schema) columns.emplace_back(column, expected_rows);
}

void RowBatch::finish() {
  for (Column& column : columns) column.finish(rows);
}

ColumnType ValueKinds::common_type() const {
  const bool integer = small_integer || large_integer;
  if (text || (real && large_integer)) return ColumnType::text;
  if (bytes) return integer || real || boolean ? ColumnType::text : ColumnType::bytes;
  if (real) return ColumnType::real;
  if (unsigned_64_bit) return signed_integer ? ColumnType::int128 : ColumnType::uint64;
  return boolean && !integer ? ColumnType::boolean : ColumnType::int64;
}

}  // namespace tracebraid::python
