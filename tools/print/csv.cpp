#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tracebraid/text.hpp>

#include "tools/print/renderers.hpp"
#include "tools/shared/fields/columns.hpp"
#include "tools/shared/fields/json_fields.hpp"
#include "tools/shared/fields/symbols.hpp"

namespace tracebraid::tools {
namespace {

using Types = std::span<const EventType* const>;

template <class T>
void add_formatted(LineTemplate& line, const std::string& path) {
  line.add_other([field = Field<std::optional<T>>{std::array{&line.type()}, path}](const Event& event, Appender& out) {
    const auto value = event[field];
    if constexpr (std::is_arithmetic_v<T>) {
      if (value) out += fmt::to_string(*value);
    } else if (value) {
      write_csv_string(*value, out);
    }
  });
}

void add_field(LineTemplate& line, const FieldType& field, const std::string& path, const SymbolTable* symbols) {
  if (is_address(field) && symbols != nullptr) {
    const EventType* const type = &line.type();
    line.add_other(
        [symbols, mask = shown_bits(field, 4), address = Field<std::optional<std::uint64_t>>{{&type, 1}, path}](
            const Event& event, Appender& out) {
          if (const auto value = event[address])
            write_csv_string(symbol_at(*symbols, event, *value).value_or(fmt::format("{:#x}", *value & mask)), out);
        });
  } else if (is_address(field)) {
    // Other programs take a decimal of 20 digits for a real, and so merge addresses that differ.
    line.add_hex(path, 'a');
  } else if (field.is_integral()) {
    line.add_decimal(path);
  } else if (field.kind == Kind::real) {
    add_formatted<double>(line, path);
  } else if (field.kind == Kind::string) {
    field.encoding == Encoding::utf8 ? line.add_string(path, write_csv_string) : add_formatted<std::string>(line, path);
  } else {
    line.add_other([path, symbols](const Event& event, Appender& out) {
      if (const auto value = event.find(path)) write_csv_string(json_of(*value, symbols, &event), out);
    });
  }
}

void add_payload(LineTemplate& line, const SymbolTable* symbols) {
  if (!line.type().payload) return;
  const bool is_empty = std::ranges::all_of(line.type().payload->members, &FieldType::hidden);
  line.add_text(is_empty ? "" : "\"");
  add_json_object(line, std::array{Scope::payload}, JsonPlace::csv_cell, symbols);
  line.add_text(is_empty ? "" : "\"");
}

void make_row(LineTemplate& line, const std::vector<std::string>& columns, const SymbolTable* symbols) {
  for (const std::string& column : columns) {
    if (column == "cpu") {
      line.add_cpu("");
    } else if (column == "name") {
      std::string name;
      append_csv_text(name, line.type().name);
      line.add_text(name);
    } else if (is_leading(column)) {
      line.add_time();
    } else if (column == whole_payload) {
      add_payload(line, symbols);
    } else if (const FieldType* const field = line.type().find(column)) {
      add_field(line, *field, column, symbols);
    }
    if (&column != &columns.back()) line.add_text(",");
  }
}

/// The time, the CPU and the name come first, unless the user places any of them.
std::vector<std::string> columns_for(Types chosen, const PrintOptions& options, bool counts_ticks) {
  std::vector<std::string> named;
  for (const std::string& field : options.fields) named.emplace_back(trimmed(field));
  if (named.empty()) named.emplace_back(whole_payload);
  std::vector<std::string> columns;
  if (std::ranges::none_of(named, is_leading)) columns = {"time_ns", "cpu", "name"};
  const bool is_narrowed = !options.events.empty() || !options.filter.empty();
  std::ranges::move(expand_columns(chosen, named, "--fields", is_narrowed), std::back_inserter(columns));
  const auto is_time = [](const std::string& column) { return is_leading(column) && column.starts_with("time"); };
  std::ranges::replace_if(columns, is_time, counts_ticks ? "time_ticks" : "time_ns");
  return columns;
}

}  // namespace

std::unique_ptr<Renderer> csv_renderer(const TraceSet& traces, Types chosen, const PrintOptions& options,
                                       const Destination& destination) {
  const std::vector<std::string> columns = columns_for(chosen, options, counts_ticks(traces));
  std::string header;
  for (const std::string& column : columns) {
    append_csv_text(header, column == whole_payload ? "fields" : column);
    if (&column != &columns.back()) header += ',';
  }
  header += options.with_thread ? ",thread_tid,thread_pid,thread_comm\n" : "\n";
  const auto make = [columns, &options](LineTemplate& line) {
    make_row(line, columns, options.symbols_of(line.type()));
  };
  return std::make_unique<TemplateRenderer>(traces, make, header, "\n", destination);
}

}  // namespace tracebraid::tools
