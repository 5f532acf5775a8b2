#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/json.hpp>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/results/cells.hpp"
#include "engine/results/row_output.hpp"
#include "engine/results/saved_format.hpp"

namespace tracebraid {
namespace {

bool is_utf8(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; }) || valid_utf8(text) == text;
}

std::string in_hex(std::string_view text) {
  std::string digits;
  for (const char byte : text) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

/// Appends the rows of one table, each on a line of its own. The text around the values is put together once.
class JsonRows {
 public:
  explicit JsonRows(const Table& table) : first_row_{table.rows.data()} {
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      const ColumnInfo& column = table.columns[index];
      if (column.combine == Combine::distribution) {
        for (const Quantile& quantile : quantiles)
          add_member(figure_name(table, column, quantile.name), index, &quantile);
      }
      add_member(column.name, index, nullptr);
    }
  }

  void operator()(const Row& row, std::string& out) const {
    out += &row == first_row_ ? "\n      {" : ",\n      {";
    for (const Member& member : members_) {
      out += member.key;
      const Cell& cell = row[member.column];
      member.quantile != nullptr ? append_cell(member, quantile_of(cell, *member.quantile), out)
                                 : append_cell(member, cell, out);
    }
    out += '}';
  }

 private:
  struct Member {
    std::string key;
    std::string exact_key;  ///< For the bytes of a text that is not UTF-8.
    std::size_t column;
    const Quantile* quantile;  ///< Null for the cell itself.
  };

  void add_member(const std::string& name, std::size_t column, const Quantile* quantile) {
    const auto key = [](std::string before, const std::string& text) {
      append_json_string(before, text);
      return before + ": ";
    };
    members_.push_back({key(members_.empty() ? "" : ", ", name), key(", ", name + std::string{saved::exact_suffix}),
                        column, quantile});
  }

  static void append_cell(const Member& member, const Cell& cell, std::string& out) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) {
            JsonWriter{out}.value(value);
          } else if constexpr (std::is_same_v<T, std::string>) {
            append_json_string(out, value);
            if (!is_utf8(value)) append_json_string(out += member.exact_key, in_hex(value));
          } else if constexpr (std::is_same_v<T, std::monostate>) {
            out += "null";
          } else {
            append_histogram(*value, out);
          }
        },
        cell);
  }

  static void append_histogram(const Histogram& histogram, std::string& out) {
    JsonWriter{out += R"({"min": )"}.value(histogram.min());
    JsonWriter{out += R"(, "max": )"}.value(histogram.max());
    JsonWriter{out += R"(, "total": )"}.value(histogram.total());
    JsonWriter buckets{out += R"(, "buckets": )"};
    buckets.begin_array();
    for (const auto& [low, count] : histogram.buckets()) buckets.array(std::array{low, count});
    buckets.end_array();
    out += '}';
  }

  const Row* first_row_;
  std::vector<Member> members_;
};

/// Rows are written as they come, not built into a document first: a table can have millions.
class ResultsWriter {
 public:
  ResultsWriter(std::ostream& out, const Results& results) : out_{&out}, results_{&results} {}

  void write() {
    json_.begin_object();
    section("format").value(saved::format);
    section("version").value(saved::version);
    section("release").value(results_->release);
    write_summary();
    json_.on_new_line(2);
    write_texts("traces", results_->traces);
    section("covered").begin_array();
    for (const CoveredRun& run : results_->covered) write_run(run);
    json_.end_array();
    section("settings").begin_object();
    for (const auto& [name, value] : results_->settings) write_text(name, value);
    json_.end_object();
    section("findings").array(results_->findings);
    section("notes").array(results_->notes);
    section("gaps").begin_array();
    for (const Gap& gap : results_->gaps) write_gap(gap);
    json_.end_array();
    section("schema").begin_object();
    for (const Table& table : results_->tables) write_schema(table);
    json_.end_object();
    section("tables").begin_object();
    for (const Table& table : results_->tables) {
      if (table.needs.empty()) write_rows(table);
    }
    json_.end_object().on_new_line(0).end_object();
    *out_ << text_ << '\n';
  }

 private:
  JsonWriter& section(std::string_view name) { return json_.on_new_line(2).key(name); }

  void write_text(const std::string& name, std::string_view text) {
    json_.member(name, text);
    if (!is_utf8(text)) json_.member(name + std::string{saved::exact_suffix}, in_hex(text));
  }

  void write_texts(const std::string& name, const std::vector<std::string>& texts) {
    json_.key(name).array(texts);
    if (std::ranges::all_of(texts, is_utf8)) return;
    json_.key(name + std::string{saved::exact_suffix}).begin_array();
    for (const std::string& text : texts) json_.value(in_hex(text));
    json_.end_array();
  }

  void write_moment(const std::string& stem, Time time) {
    json_.key(stem + (results_->counts_ticks ? "_ticks" : "_ns"));
    time == earliest || time == latest ? json_.null() : json_.value(time.count());
  }

  void write_span(const std::optional<TimeRange>& span) {
    write_moment("first", span.value_or(TimeRange{}).begin);
    write_moment("last", span.value_or(TimeRange{}).end);
  }

  void write_summary() {
    const Summary& summary = results_->summary;
    section("summary").begin_object().member("events", summary.events).member("lost_events", summary.lost_events);
    write_span(summary.span);
    json_.member("damaged", results_->damaged()).member("runs", results_->runs).end_object();
  }

  void write_run(const CoveredRun& run) {
    json_.on_new_line(4).begin_object();
    write_texts("traces", run.traces);
    json_.member("recording", run.recording);
    if (run.range) {
      write_moment("begin", run.range->begin);
      write_moment("end", run.range->end);
    }
    write_span(run.span);
    json_.member("has_holes", run.has_holes).end_object();
  }

  void write_gap(const Gap& gap) {
    json_.on_new_line(4).begin_object().member("kind", saved::gap_kinds[static_cast<std::size_t>(gap.kind)]);
    write_text("file", gap.file);
    json_.member("offset", gap.offset_bytes).member("cpu", gap.cpu);
    write_moment("begin", gap.begin);
    write_moment("end", gap.end);
    json_.member("lost", gap.lost).member("cause", gap.cause);
    if (gap.spares_events) json_.member("spares_events", true);
    json_.end_object();
  }

  void write_schema(const Table& table) {
    json_.on_new_line(4).key(table.name).begin_object().member("title", table.title);
    json_.key("order").array(table.order).member("keep", table.keep);
    json_.member("prominence", saved::prominences[static_cast<std::size_t>(table.prominence)]);
    json_.member("needs", table.needs);
    if (table.unfilled_runs != 0) json_.member("runs", results_->runs - table.unfilled_runs);
    json_.key("columns").begin_array();
    for (const ColumnInfo& column : table.columns) {
      json_.begin_object().member("name", column.name);
      json_.member("combine", saved::combines[static_cast<std::size_t>(column.combine)]);
      json_.member("unit", saved::units[static_cast<std::size_t>(column.unit)]).end_object();
    }
    json_.end_array().end_object();
  }

  void write_rows(const Table& table) {
    json_.on_new_line(4).key(table.name).begin_array();
    *out_ << std::exchange(text_, {});
    write_each_row(*out_, table.rows, JsonRows{table});
    json_.end_array();
  }

  std::ostream* out_;
  const Results* results_;
  std::string text_;
  JsonWriter json_{text_, JsonWriter::Spacing::spaced};
};

}  // namespace

void write_json(std::ostream& out, const Results& results) { ResultsWriter{out, results}.write(); }

}  // namespace tracebraid
