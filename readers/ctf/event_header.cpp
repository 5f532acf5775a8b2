#include "readers/ctf/event_header.hpp"

#include <algorithm>
#include <utility>

#include "readers/ctf/metadata.hpp"

namespace tracebraid::ctf {
namespace {

bool is_id(const FieldType& type) { return (type.role & role::event_class) != 0; }
bool is_time(const FieldType& type) { return (type.role & role::timestamp) != 0; }

/// Appends the integers that a header consists of if its first is `id`. False if it holds anything else.
/// Sets `last_id` to the greatest first integer for which it has the same form.
bool flatten(const FieldType& type, std::uint32_t alignment_bits, std::uint64_t id, std::vector<HeaderField>& fields,
             std::uint64_t& last_id) {
  alignment_bits = std::max(alignment_bits, type.alignment_bits);
  if (type.kind == Kind::integer && type.size_bits != 0 && !type.bits_reversed && !type.is_signed) {
    fields.push_back({alignment_bits, &type});
    return true;
  }
  if (type.kind == Kind::structure && !type.members.empty()) {
    return std::ranges::all_of(type.members, [&](const FieldType& member) {
      return flatten(member, std::exchange(alignment_bits, 1), id, fields, last_id);
    });
  }
  if (type.kind != Kind::variant || fields.size() != 1) return false;
  const FieldType& selector = *fields.front().type;
  if (!is_id(selector) || selector.saved_slot != type.source_slot) return false;
  for (const FieldType& option : type.members) {
    for (const Interval& ids : option.selected_by) {
      if (ids.low > id) last_id = std::min(last_id, ids.low - 1);
      if (!ids.contains(id)) continue;
      last_id = std::min(last_id, ids.high);
      return flatten(option, alignment_bits, id, fields, last_id);
    }
  }
  return false;
}

/// Where each field starts, and then where the last ends. Nothing unless they are packed, and in one byte order.
std::optional<std::vector<std::uint32_t>> positions_of(std::span<const HeaderField> fields) {
  std::vector<std::uint32_t> positions;
  std::uint32_t position = 0;
  for (const auto& [alignment_bits, type] : fields) {
    if (alignment_bits > 8 || type->byte_order != fields.front().type->byte_order) return std::nullopt;
    position = positions.emplace_back(align_up(position, alignment_bits)) + type->size_bits;
  }
  positions.push_back(position);
  if (position % 8 != 0 || (position / 8) + 8 > padding_bytes) return std::nullopt;
  return positions;
}

/// Only for the form that LTTng gives it.
packed::LongForm packed_long_form(std::span<const HeaderField> fields) {
  const auto positions = positions_of(fields);
  if (!positions || fields.size() != 3) return {};
  const FieldType& id = *fields[1].type;
  const FieldType& clock = *fields[2].type;
  const bool has_id = is_id(id) && !is_time(id) && id.size_bits == 32 && (*positions)[1] % 8 == 0;
  const bool has_clock = is_time(clock) && !is_id(clock) && clock.size_bits == 64;
  if (!has_id || !has_clock || is_time(*fields[0].type)) return {};
  return {positions->back() / 8, (*positions)[1] / 8, id.size_bits, (*positions)[2] / 8};
}

}  // namespace

HeaderForms HeaderForms::of(const FieldType& header) {
  HeaderForms forms;
  std::uint64_t last_id = forms.first_escape - 1;
  if (!flatten(header, 1, 0, forms.short_form, last_id)) return {};
  forms.first_escape = last_id + 1;
  if (!flatten(header, 1, forms.first_escape, forms.long_form, last_id)) forms.long_form.clear();
  return forms;
}

std::optional<packed::Header> HeaderForms::as_packed(std::uint64_t greatest_id) const {
  const auto positions = positions_of(short_form);
  if (!positions || short_form.empty()) return std::nullopt;
  packed::Header header{.order = short_form.front().type->byte_order, .size_bytes = positions->back() / 8};
  for (std::size_t index = 0; index < short_form.size(); ++index) {
    const FieldType& type = *short_form[index].type;
    const std::uint32_t position = (*positions)[index];
    if ((is_id(type) || is_time(type)) && (position % 8) + type.size_bits > 64) return std::nullopt;
    if ((is_id(type) && header.id_bits != 0) || (is_time(type) && header.time_mask != 0)) return std::nullopt;
    if (is_id(type)) header.place_id(position, type.size_bits);
    if (is_time(type)) header.place_time(position, type.size_bits);
  }
  if (header.id_bits == 0) return std::nullopt;
  // With few ids, only an event after a long pause has the long form, and looking for it would slow the others down.
  const packed::LongForm form = packed_long_form(long_form);
  const bool is_common = greatest_id >= first_escape && first_escape == low_mask(header.id_bits) && header.id_bits <= 8;
  if (is_common && form.size_bytes >= header.size_bytes) header.long_form = form;
  return header;
}

}  // namespace tracebraid::ctf
