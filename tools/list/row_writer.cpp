#include "tools/list/row_writer.hpp"

#include <algorithm>
#include <memory>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/fields/json_fields.hpp"

namespace tracebraid::tools {
namespace {

bool is_text(const ListColumn& column) { return column.type == ListColumn::Type::text; }

/// An appender clears the room that it makes, so one is kept for all rows, and each row is copied from it.
class LineBuffer {
 public:
  Appender& out() { return out_; }
  /// The line so far.
  std::string_view text() { return {room_.data(), out_.reserve(0)}; }
  void move_to(std::string& bytes) {
    bytes += text();
    out_.commit(room_.data());
  }

 private:
  std::string room_;
  Appender out_{room_};
};

/// Writes columns for people. Times are exact, and have their point in one place, so that long ones stand out.
class TextRowWriter {
 public:
  explicit TextRowWriter(std::span<const ListColumn> columns) {
    for (const ListColumn& column : columns) slots_.push_back({column, width_of(column)});
  }

  void append_heading(std::string& bytes) {
    for (const Slot& slot : slots_) {
      const std::string stem{slot.column.name.substr(0, slot.column.name.rfind("_ns"))};
      add(slot.column.unit == Unit::nanoseconds ? stem + "_ms" : stem, slot);
    }
    end_line(bytes);
  }

  void append(std::span<const ListCell> row, std::string& bytes) {
    while (row.back().is_null) row = row.first(row.size() - 1);
    for (std::size_t index = 0; index < row.size(); ++index) {
      const Slot& slot = slots_[index];
      const ListCell& cell = row[index];
      if (cell.is_null) {
        add("-", slot);
      } else if (is_text(slot.column)) {
        add_text(cell.text, slot);
      } else {
        add_number(cell.integer, slot);
      }
    }
    end_line(bytes);
  }

 private:
  struct Slot {
    ListColumn column;
    std::size_t width;
  };
  static constexpr std::size_t gap_width = 2;

  /// Rows are written before the widest is known, so these suit most values. A longer one shifts the rest of its line.
  static std::size_t width_of(const ListColumn& column) {
    const std::string_view name = column.name;
    if (column.unit == Unit::timestamp || name == "name" || name == "file") return 20;
    if (name == "comm" || name == "waker") return 15;
    if (name == "cpu" || name == "prio" || name == "kind") return 4;
    if (column.unit == Unit::nanoseconds) return 12;
    return name == "sector" || name == "error" || name.size() > 7 ? 10 : 7;
  }

  /// `extra_bytes` of the text take no column of their own.
  void add(std::string_view text, const Slot& slot, std::size_t extra_bytes = 0) {
    const std::size_t size = std::max(slot.width + extra_bytes, text.size());
    char* const out = line_.out().reserve(size + gap_width);
    std::memset(out, ' ', size + gap_width);
    std::memcpy(out + (is_text(slot.column) ? 0 : size - text.size()), text.data(), text.size());
    line_.out().commit(out + size + gap_width);
  }

  void add_text(std::string_view text, const Slot& slot) {
    if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) return add(text, slot);
    const std::string shown = printable(text);
    add(shown, slot, std::ranges::count_if(shown, [](char byte) { return (byte & 0xC0) == 0x80; }));
  }

  void add_number(std::int64_t value, const Slot& slot) {
    const Unit unit = slot.column.unit;
    if (unit == Unit::device || (unit == Unit::timestamp && value < 0))
      return add(format_cell(value, {"", Combine::local, unit}), slot);
    std::array<char, 2 * most_number_bytes> digits;
    char* end = digits.data();
    if (unit == Unit::timestamp) {
      end = write_decimal(end, value / 1'000'000'000);
      *end = '.';
      end = write_nine_digits(end + 1, static_cast<std::uint32_t>(value % 1'000'000'000));
    } else if (unit == Unit::nanoseconds && value >= 0) {
      // The leading 1 keeps the zeros of the fraction, and then gives way to the point.
      char* const point = write_decimal(end, value / 1'000'000);
      end = write_decimal(point, 1'000'000 + (value % 1'000'000));
      *point = '.';
    } else {
      end = write_decimal(end, value);
    }
    add({digits.data(), end}, slot);
  }

  void end_line(std::string& bytes) {
    line_.move_to(bytes);
    bytes.erase(bytes.find_last_not_of(' ') + 1);
    bytes += '\n';
  }

  std::vector<Slot> slots_;
  LineBuffer line_;
};

/// Writes CSV or JSON lines, which differ in what stands between the cells and in how text is quoted.
template <bool IsJson>
class DataRowWriter {
 public:
  explicit DataRowWriter(std::span<const ListColumn> columns) {
    for (const ListColumn& column : columns) {
      slots_.push_back({Literal{"\"" + std::string{column.name} + "\":"}, is_text(column)});
      room_bytes_ += slots_.back().key.size() + most_number_bytes;
    }
  }

  void append(std::span<const ListCell> row, std::string& bytes) {
    Appender& out = line_.out();
    char* next = out.reserve(room_bytes_);
    if constexpr (IsJson) *next++ = '{';
    const Slot* slot = slots_.data();
    for (const ListCell& cell : row) {
      if constexpr (IsJson) next = slot->key.write(next);
      if (cell.is_null) {
        if constexpr (IsJson) next = std::copy_n("null", 4, next);
      } else if (slot->is_text) {
        out.commit(next);
        IsJson ? write_json_string(cell.text, out) : write_csv_string(cell.text, out);
        next = out.reserve(room_bytes_);
      } else {
        next = write_decimal(next, cell.integer);
      }
      *next++ = ',';
      ++slot;
    }
    constexpr std::string_view end = IsJson ? "}\n" : "\n";
    out.commit(std::ranges::copy(end, next - 1).out);
    line_.move_to(bytes);
  }

 private:
  struct Slot {
    Literal key;
    bool is_text;
  };

  std::vector<Slot> slots_;
  std::size_t room_bytes_ = Literal::stride_bytes;  ///< For all of a row but its texts.
  LineBuffer line_;
};

template <class Writer>
Listing::Encoder encoder_of(std::span<const ListColumn> columns) {
  return [writer = std::make_shared<Writer>(columns)](std::span<const ListCell> row, std::string& bytes) {
    writer->append(row, bytes);
  };
}

}  // namespace

std::string list_heading(std::span<const ListColumn> columns, const std::string& format) {
  std::string line;
  if (format == "text") TextRowWriter{columns}.append_heading(line);
  if (format == "csv") {
    for (const ListColumn& column : columns) line.append(column.name) += &column == &columns.back() ? '\n' : ',';
  }
  return line;
}

Listing::Encoder list_encoder(std::span<const ListColumn> columns, const std::string& format) {
  if (format == "text") return encoder_of<TextRowWriter>(columns);
  return format == "jsonl" ? encoder_of<DataRowWriter<true>>(columns) : encoder_of<DataRowWriter<false>>(columns);
}

}  // namespace tracebraid::tools
