#include "tools/python/event_cells.hpp"

#include "tools/shared/fields/json_fields.hpp"

namespace tracebraid::python {
namespace {

void note_kind(const FieldType& field, ValueKinds& kinds) {
  const std::uint32_t size_bits = field.size_bits == 0 ? 64 : field.size_bits;
  if (field.kind == Kind::boolean) {
    kinds.boolean = true;
  } else if (field.is_integral() && size_bits <= 64) {
    (size_bits <= std::numeric_limits<double>::digits ? kinds.small_integer : kinds.large_integer) = true;
    kinds.signed_integer |= field.is_signed;
    kinds.unsigned_64_bit |= !field.is_signed && size_bits == 64;
  } else if (field.kind == Kind::real) {
    kinds.real = true;
  } else {
    (field.kind == Kind::blob ? kinds.bytes : kinds.text) = true;
  }
}

/// Reads a field as a `T`, and calls `set(column, row, value)` if the event has it.
template <class T>
auto reading(const EventType& type, const std::string& path, auto set) {
  return [field = Field<std::optional<T>>{std::array{&type}, path}, set](const Event& event, std::size_t row,
                                                                         Column& column) {
    if (const auto value = event[field]) std::invoke(set, column, row, *value);
  };
}

}  // namespace

ColumnType column_type_of(std::span<const EventType* const> types, const std::string& path) {
  ValueKinds kinds;
  for (const EventType* type : types) {
    if (const FieldType* const field = type->find(path)) note_kind(*field, kinds);
  }
  return kinds.common_type();
}

void EventCells::write_words(std::span<const Event> events, std::span<const std::uint32_t> rows,
                             std::span<Column> columns) const {
  for (const auto& cell : words_)
    columns[cell.column].set_words(rows, [events, field = cell.bound](std::size_t row) { return events[row][field]; });
}

void EventCells::add_field(const EventType& type, const std::string& path, std::size_t column, ColumnType column_type) {
  const FieldType* const field = type.find(path);
  if (field == nullptr) return;
  if (column_type == ColumnType::int64 || column_type == ColumnType::uint64 || column_type == ColumnType::boolean) {
    words_.emplace_back(type, path, column);
  } else if (column_type == ColumnType::bytes) {
    others_.push_back({reading<std::string_view>(type, path, &Column::set_bytes), column});
  } else if (field->kind == Kind::string && field->encoding == Encoding::utf8) {
    texts_.emplace_back(type, path, column);
  } else if (field->kind == Kind::string) {
    others_.push_back({reading<std::string>(type, path, &Column::set_text), column});
  } else if (field->kind == Kind::real) {
    others_.push_back({reading<double>(type, path, &Column::set_real), column});
  } else if (field->is_integral()) {
    const auto set = [is_signed = field->is_signed](Column& into, std::size_t row, std::uint64_t bits) {
      into.set_integer(row, bits, is_signed);
    };
    others_.push_back({reading<std::uint64_t>(type, path, set), column});
  } else {
    const auto write_json = [path](const Event& event, std::size_t row, Column& into) {
      if (const auto value = event.find(path)) into.set_bytes(row, tools::json_of(*value, nullptr));
    };
    others_.push_back({write_json, column});
  }
}

}  // namespace tracebraid::python
