#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/listing.hpp>
#include <tracebraid/text.hpp>

#include "tools/python/sources.hpp"
#include "tools/shared/request/passes.hpp"

namespace tracebraid::python {
namespace {

/// The type that `events` gives the field which pairs spans, so that the two can be joined on it.
ColumnType type_of_key(const TraceSet& traces, const tools::PassOptions& options) {
  ValueKinds kinds;
  for (const EventType* type : traces.types_matching(options.from)) {
    const FieldType* const field = type->find(options.key);
    if (field == nullptr || !field->is_integral()) return ColumnType::text;
    kinds.large_integer = true;
    kinds.signed_integer |= field->is_signed;
    kinds.unsigned_64_bit |= !field->is_signed && field->size_bits == 64;
  }
  return kinds.common_type() == ColumnType::int128 ? ColumnType::text : kinds.common_type();
}

/// A span holds its key as text, in decimal or in hexadecimal.
std::uint64_t bits_of_key(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  const bool is_negative = text.starts_with('-');
  const std::string_view digits = text.substr(is_hex ? 2 : static_cast<std::size_t>(is_negative));
  std::uint64_t bits = 0;
  std::from_chars(digits.begin(), digits.end(), bits, is_hex ? 16 : 10);
  return is_negative ? -bits : bits;
}

struct RowEncoder {
  const Schema* schema;
  std::size_t rows = 0;  ///< Of the latest batch, which may be gone.

  void operator()(std::span<const ListCell> cells, BatchInOrder& chunk) {
    // Batches are much alike, and a column that grows is cleared and copied.
    RowBatch& batch = chunk.batch ? *chunk.batch : chunk.batch.emplace(*schema, rows + (rows / 4));
    const std::size_t row = batch.rows++;
    rows = batch.rows;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const ListCell& cell = cells[index];
      if (cell.is_null) continue;
      Column& column = batch.columns[index];
      if (column.type() == ColumnType::text) {
        column.set_text(row, cell.text);
      } else {
        column.set_word(row, cell.text.empty() ? static_cast<std::uint64_t>(cell.integer) : bits_of_key(cell.text));
      }
    }
  }
};

}  // namespace

std::shared_ptr<Source> list_source(const TraceSet& traces, const tools::PassOptions& options, const std::string& kind,
                                    const std::string& longer_than) {
  auto source = std::make_shared<Source>();
  source->threads = options.threads;
  for (const ListColumn& column : list_columns(traces, kind)) {
    const bool is_text = column.type == ListColumn::Type::text;
    source->schema.push_back({std::string{column.name}, is_text ? ColumnType::text : ColumnType::int64});
    if (column.name == "key" && !options.key.empty()) source->schema.back().type = type_of_key(traces, options);
  }
  tools::require_time(traces);
  const std::optional<Time> least = parse_duration(longer_than);
  if (!least && !longer_than.empty())
    throw UsageError{fmt::format("longer_than: \"{}\" is not a duration such as 10ms", longer_than)};

  source->produce = [traces, kind, least, asked = tools::make_pass(options, traces, {}, "list")](const Schema& schema,
                                                                                                 BatchQueue& queue) {
    Registry registry = builtin_hooks();
    Pass pass = asked;
    add_listing<BatchInOrder>(registry, pass,
                              {.kind = kind,
                               .longer_than = least,
                               .make_encoder = [&] { return RowEncoder{&schema}; },
                               .consume = [&](BatchInOrder& chunk) { chunk.push_to(queue); }});
    run_into(queue, traces, std::move(registry), std::move(pass));
  };
  check_arguments(*source);
  return source;
}

}  // namespace tracebraid::python
