#include "readers/ctf/stream_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tracebraid::ctf {
namespace {

constexpr std::uint64_t gigahertz = 1'000'000'000;
constexpr std::uint64_t small_ids = 1U << 16;
constexpr std::uint32_t no_type = ~std::uint32_t{0};

struct Header {
  std::uint64_t id;
  std::uint64_t cycles;

  void note(const FieldType& type, std::uint64_t value) {
    if ((type.role & role::event_class) != 0) id = value;
    if ((type.role & role::timestamp) != 0)
      cycles = extend_counter(cycles, value, low_mask(type.size_bits == 0 ? 64 : type.size_bits));
  }
};

class HeaderVisitor final : public FieldVisitor {
 public:
  explicit HeaderVisitor(Header& header) : header_{&header} {}
  void integer(const FieldType& type, std::uint64_t value) override { header_->note(type, value); }

 private:
  Header* header_;
};

std::shared_ptr<const FieldType> share(std::optional<FieldType>& scope) {
  return scope ? settled(std::move(*scope)) : nullptr;
}

/// Hides the fields that only frame the packet. Returns whether nothing is left to show.
bool hide_framing(FieldType& type) {
  if (type.kind != Kind::structure || type.members.empty()) return type.hidden = (type.role & role::structural) != 0;
  bool all_hidden = true;
  for (FieldType& member : type.members) all_hidden &= hide_framing(member);
  return type.hidden = all_hidden;
}

std::shared_ptr<const FieldType> shown_part(const FieldType* packet_context) {
  if (packet_context == nullptr || packet_context->members.empty()) return nullptr;
  FieldType shown = *packet_context;
  return hide_framing(shown) ? nullptr : settled(std::move(shown));
}

}  // namespace

TimeScale::TimeScale(const std::optional<ClockClass>& clock)
    : frequency_hz_{clock ? clock->clock.frequency_hz : gigahertz} {
  if (!clock) return;
  const __int128_t origin = clock->offset_seconds * gigahertz + nanoseconds(clock->offset_cycles);
  if (origin <= earliest.count() || origin >= latest.count()) throw Error{"a clock's offset is more than 146 years"};
  origin_ns_ = static_cast<std::int64_t>(origin);
}

__int128_t TimeScale::nanoseconds(std::uint64_t cycles) const {
  if (frequency_hz_ == gigahertz) return cycles;
  return static_cast<std::int64_t>(
      std::min(1e9 * static_cast<double>(cycles) / static_cast<double>(frequency_hz_), 9e18));
}

Time TimeScale::operator()(std::uint64_t cycles) const {
  return Time{static_cast<std::int64_t>(std::min<__int128_t>(nanoseconds(cycles) + origin_ns_, latest.count()))};
}

std::optional<std::int64_t> TimeScale::nanosecond_origin() const {
  return frequency_hz_ == gigahertz ? std::optional{origin_ns_} : std::nullopt;
}

StreamFormat::StreamFormat(StreamClass& source, std::vector<EventType>& types)
    : time_scale_{source.clock},
      events_have_times_{has_role(source.event_header, role::timestamp)},
      first_type_{static_cast<std::uint32_t>(types.size())} {
  if (source.event_header && !has_role(source.packet_context, role::timestamp)) {
    for_each_type(*source.event_header, [this](const FieldType& type) {
      carries_clock_over_ |= (type.role & role::timestamp) != 0 && type.size_bits % 64 != 0;
    });
  }
  if (source.packet_context) {
    for (FieldType& member : source.packet_context->members) {
      if (member.name == "cpu_id" && member.kind == Kind::integer) member.role |= role::cpu;
    }
  }
  if (source.events.size() == 1) default_id_ = source.events.begin()->first;
  packet_context_ = share(source.packet_context);
  header_ = share(source.event_header);

  EventType common;
  common.block = shown_part(packet_context_.get());
  common.header = source.fields_depend_on_header ? header_ : nullptr;
  common.common_context = share(source.common_context);
  types.reserve(types.size() + source.events.size());
  types_.reserve(source.events.size());
  for (auto& [id, event] : source.events) {
    EventType& type = types_.emplace_back(common);
    type.id = id;
    type.context = share(event.context);
    type.payload = share(event.payload);
    type.slot_count = event.slot_count;
    compile(type);
    types.emplace_back(type).name = event.name.empty() ? "<unknown>" : std::move(event.name);
    if (id < small_ids) by_small_id_.resize(id + 1, no_type);
    (id < small_ids ? by_small_id_[id] : by_large_id_[id]) = static_cast<std::uint32_t>(types_.size() - 1);
  }
  if (header_) forms_ = HeaderForms::of(*header_);
  if (!source.fields_depend_on_header && !types_.empty()) pack();
}

void StreamFormat::pack() {
  const auto header = forms_.as_packed(types_.back().id);
  if (!header) return;
  packed::PackedEvents& events = packed_.emplace(*header);
  for (std::uint32_t index = 0; index < types_.size() && types_[index].id < small_ids; ++index) {
    const EventType& type = types_[index];
    if (type.id < forms_.first_escape) events.add(type.id, *type.layout, first_type_ + index);
    if (header->long_form.size_bytes != 0) events.add_long(type.id, *type.layout, first_type_ + index);
  }
}

std::uint64_t StreamFormat::read_header(Walker& walker, std::uint64_t& cycles) const {
  Header header{default_id_, cycles};
  const auto read = [&](const HeaderField& field) {
    walker.align(field.alignment_bits);
    header.note(*field.type, walker.integer(*field.type));
  };
  const std::uint64_t start = walker.position;
  std::span<const HeaderField> form = forms_.short_form;
  if (!form.empty()) {
    read(form.front());
    if (header.id >= forms_.first_escape) form = header.id == forms_.first_escape ? forms_.long_form : form.first(0);
  }
  if (!form.empty()) {
    std::ranges::for_each(form.subspan(1), read);
  } else if (header_) {
    walker.position = start;
    header = {default_id_, cycles};
    HeaderVisitor visitor{header};
    walker.visit(*header_, visitor);
  }
  cycles = header.cycles;
  return header.id;
}

packed::Found StreamFormat::read_event(Walker& walker, std::uint64_t& cycles) const {
  const std::uint64_t start = walker.position;
  walker.empty_elements = 0;
  const std::uint64_t id = read_header(walker, cycles);
  std::uint32_t index = id < by_small_id_.size() ? by_small_id_[id] : no_type;
  if (index == no_type) {
    const auto found = by_large_id_.find(id);
    if (found == by_large_id_.end())
      throw DecodeError{fmt::format("the metadata describes no event with id {}", id), start};
    index = found->second;
  }
  const EventType& type = types_[index];
  if (type.header) walker.position = start;
  const std::uint64_t begin_bits = skip_event(type, walker);
  if (walker.position == start) throw DecodeError{"an event has no size", start};
  return {first_type_ + index, begin_bits};
}

void StreamFormat::read_events(Walker& walker, std::uint64_t cycles, std::uint64_t origin, Block& block) const {
  packed::Reading reading{walker, block, cycles, origin,
                          [this](Walker& at, std::uint64_t& clock) { return read_event(at, clock); }};
  if (packed_) packed_->read(reading);
  while (walker.position < walker.end) reading.add_slowly();
}

}  // namespace tracebraid::ctf
