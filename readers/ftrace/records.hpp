#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/decode/layout.hpp"
#include "readers/ftrace/tracing_data.hpp"

namespace tracebraid::ftrace {

/// Turns the kernel's event records into events, for both ftrace and perf.
class RecordTable {
 public:
  /// Adds a type for each format to `types`, named `system:name` or just `name`.
  RecordTable(const TracingData& data, bool names_systems, std::vector<EventType>& types);

  /// Returns the type of the record between two byte offsets. Throws `DecodeError` unless it fits its format.
  /// `order` is the trace's, which callers know at compile time.
  /// Sets `has_printk` if the record needs `render_printk`.
  [[nodiscard]] std::uint32_t check(const std::uint8_t* data, std::uint64_t begin, std::uint64_t end, ByteOrder order,
                                    bool& has_printk) const {
    const std::uint32_t id = load<std::uint16_t>(data + begin + id_offset_, order);
    if (id < records_.size() && records_[id].surely_fits(data + begin, end - begin, order)) [[likely]] {
      return records_[id].type;
    }
    return check_slowly(data, begin, end, id, has_printk);
  }
  [[nodiscard]] bool describes(std::uint64_t id) const { return id < layouts_.size() && layouts_[id] != nullptr; }
  /// The type of a described record, unless `render_printk` moves its events.
  [[nodiscard]] std::optional<std::uint32_t> type_in_place(std::uint64_t id) const;

  /// Gives the `trace_printk` events of a decoded block their text, in records appended to its bytes.
  void render_printk(Block& block) const;

 private:
  struct Record {
    /// For a format of fixed fields, and at most one string that a word among them locates.
    static Record of(const Layout& layout, std::uint32_t type);
    /// With no branch on whether there is a string, which could not be predicted.
    [[nodiscard]] bool surely_fits(const std::uint8_t* record, std::uint64_t size_bytes, ByteOrder order) const {
      if (size_bytes < fixed_bytes) return false;
      const std::uint32_t word = load<std::uint32_t>(record + word_byte, order) & word_mask;
      return origin_byte + (word & 0xFFFFU) + (word >> 16U) <= size_bytes;
    }

    std::uint32_t type = 0;
    std::uint32_t fixed_bytes = ~std::uint32_t{0};  ///< By default, each record needs a closer look.
    std::uint32_t word_mask = 0;
    std::uint16_t word_byte = 0;
    std::uint16_t origin_byte = 0;  ///< What the string's offset counts from.
  };
  /// An event that holds the address of a string in place of the string.
  struct Printk {
    std::uint32_t type;
    std::uint64_t address_offset;
    bool has_arguments;
  };

  [[nodiscard]] std::uint32_t check_slowly(const std::uint8_t* data, std::uint64_t begin, std::uint64_t end,
                                           std::uint32_t id, bool& has_printk) const;

  ByteOrder order_;
  unsigned long_bytes_;
  std::uint64_t id_offset_ = 0;
  std::vector<Record> records_;
  std::vector<std::shared_ptr<const EventType>> layouts_;
  std::vector<Printk> printks_;
  PrintkFormats printk_formats_;
};

}  // namespace tracebraid::ftrace
