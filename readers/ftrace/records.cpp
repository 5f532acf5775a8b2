#include "readers/ftrace/records.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tracebraid::ftrace {

RecordTable::Record RecordTable::Record::of(const Layout& layout, std::uint32_t type) {
  if (layout.is_fixed() && layout.tail_bits / 8 < limits::block_size.most)
    return {type, static_cast<std::uint32_t>(layout.tail_bits / 8)};
  constexpr std::uint32_t word_bytes = 4;
  const auto lone = layout.lone_field();
  if (!lone || lone->step->then != Layout::Step::Then::field || lone->before_bytes + word_bytes > 0xFFFF) return {type};
  const FieldType& field = *lone->step->type;
  const bool is_relative = field.extent == Extent::relative;
  if (field.kind != Kind::string || (field.extent != Extent::located && !is_relative)) return {type};
  const std::uint32_t word_end = lone->before_bytes + word_bytes;
  return {.type = type,
          .fixed_bytes = word_end + lone->after_bytes,
          .word_mask = ~std::uint32_t{0},
          .word_byte = static_cast<std::uint16_t>(lone->before_bytes),
          .origin_byte = static_cast<std::uint16_t>(is_relative ? word_end : 0)};
}

RecordTable::RecordTable(const TracingData& data, bool names_systems, std::vector<EventType>& types)
    : order_{data.order}, long_bytes_{data.long_bytes}, printk_formats_{data.printk_formats} {
  for (const EventFormat& format : data.formats) {
    const auto* const id = format.find("common_type");
    if (id == nullptr || id->size_bytes != 2 || id->offset_bytes > 16 || format.id > 0xFFFF) {
      throw Error{fmt::format("the format of \"{}\" has no usable id", format.name)};
    }
    id_offset_ = id->offset_bytes;
    const auto stored = std::make_shared<const EventType>(format.to_type(order_, long_bytes_));
    const auto index = static_cast<std::uint32_t>(types.size());
    records_.resize(std::max<std::size_t>(records_.size(), format.id + 1));
    layouts_.resize(records_.size());
    layouts_[format.id] = stored;
    records_[format.id] = Record::of(*stored->layout, index);

    const auto* const address = format.find(format.name == "bputs" ? "str" : "fmt");
    if (format.system == "ftrace" && (format.name == "bprint" || format.name == "bputs") && address != nullptr &&
        address->size_bytes == long_bytes_) {
      printks_.push_back({index, address->offset_bytes, format.name == "bprint"});
      records_[format.id] = {index};
      EventFormat rendered = format;
      std::erase_if(rendered.fields,
                    [address](const auto& field) { return field.offset_bytes >= address->offset_bytes; });
      rendered.fields.push_back({"char buf[]", "buf", address->offset_bytes, 0, true});
      types.push_back(rendered.to_type(order_, long_bytes_));
    } else {
      types.push_back(*stored);
    }
    types.back().name = names_systems ? format.system + ":" + format.name : format.name;
  }
}

std::uint32_t RecordTable::check_slowly(const std::uint8_t* data, std::uint64_t begin, std::uint64_t end,
                                        std::uint32_t id, bool& has_printk) const {
  if (!describes(id)) throw DecodeError{fmt::format("no format describes the event with id {}", id), begin * 8};
  Walker walker{data, begin * 8, end * 8, begin * 8};
  layouts_[id]->layout->skip(walker);
  has_printk |= std::ranges::find(printks_, records_[id].type, &Printk::type) != printks_.end();
  return records_[id].type;
}

std::optional<std::uint32_t> RecordTable::type_in_place(std::uint64_t id) const {
  const std::uint32_t type = records_[id].type;
  return std::ranges::count(printks_, type, &Printk::type) == 0 ? std::optional{type} : std::nullopt;
}

void RecordTable::render_printk(Block& block) const {
  const std::uint32_t one = block.route_of(printks_.front().type);
  const std::uint32_t other = block.route_of(printks_.back().type);
  for (tracebraid::Record& event : block.records) {
    if (event.route != one && event.route != other) [[likely]] {
      continue;
    }
    const Printk& printk = event.route == one ? printks_.front() : printks_.back();
    std::uint32_t& end_bits = block.ends[block.index_of(event)];
    const std::string_view stored{reinterpret_cast<const char*>(block.data) + (event.begin_bits / 8),
                                  (end_bits - event.begin_bits) / 8};
    if (stored.size() < printk.address_offset + long_bytes_)
      throw DecodeError{"a trace_printk event is too short", event.begin_bits};
    const std::uint64_t address =
        load_bits(block.data, event.begin_bits + (8 * printk.address_offset), 8 * long_bytes_, order_);
    std::string record{stored.substr(0, printk.address_offset)};
    if (const auto format = printk_formats_.find(address); format == printk_formats_.end()) {
      record += fmt::format("[the format at {:#x} was not saved]", address);
    } else if (printk.has_arguments) {
      record += format_printk(format->second, stored.substr(printk.address_offset + long_bytes_), order_, long_bytes_);
    } else {
      record += format->second;
    }
    const std::size_t begin = block.bytes.size();
    block.resize(begin + record.size());
    std::ranges::copy(record, block.bytes.begin() + begin);
    event.begin_bits = static_cast<std::uint32_t>(begin * 8);
    end_bits = static_cast<std::uint32_t>(block.bytes.size() * 8);
  }
}

}  // namespace tracebraid::ftrace
