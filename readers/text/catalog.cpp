#include "readers/text/catalog.hpp"

#include <algorithm>
#include <tracebraid/error.hpp>

#include "engine/decode/layout.hpp"
#include "readers/text/body.hpp"
#include "readers/text/wording.hpp"

namespace tracebraid::text {
namespace {

constexpr std::size_t most_key_lists = 32;

std::string signature_of(const Shape& shape) {
  std::string signature = std::to_string(shape.source);
  signature += "-nf"[static_cast<std::size_t>(shape.context.flag_form)];
  signature += shape.context.has_tid ? 't' : '-';
  for (const FieldFormat& field : shape.fields) signature.append(" ").append(field.name);
  return shape.is_odd ? signature + "?" : signature;
}

EventType type_of(const Shape& shape, const Quirks& quirks) {
  FieldType context;
  context.alignment_bits = 8;
  if (shape.context.flag_form != FlagForm::none)
    context.members.push_back(integer_type("common_flags", 1, false, native_order));
  if (shape.context.flag_form == FlagForm::letters)
    context.members.push_back(integer_type("common_preempt_count", 1, false, native_order));
  if (shape.context.has_tid) context.members.push_back(integer_type("common_pid", 4, true, native_order));
  FieldType payload;
  payload.alignment_bits = 8;
  std::map<std::string_view, int> repeats;
  for (const FieldFormat& field : shape.fields) {
    payload.members.push_back(field_type({quirks.field_name(shape.event, field.name), field.format}));
    if (const int count = ++repeats[field.name]; count > 1) payload.members.back().name += "_" + std::to_string(count);
  }
  EventType type;
  type.name = shape.event;
  if (!context.members.empty()) type.common_context = settled(std::move(context));
  type.payload = settled(std::move(payload));
  compile(type);
  return type;
}

}  // namespace

unsigned Shape::revision() const {
  unsigned sum = 0;
  for (const FieldFormat& field : fields) sum += static_cast<unsigned>(field.format);
  return sum;
}

std::optional<Shape> Catalog::add(const Shape& shape) {
  const std::string signature = signature_of(shape);
  const std::scoped_lock lock{mutex_};
  Event& event = events_[shape.event];
  const bool is_new = !event.shapes.contains(signature);
  const bool is_of_vital_event = is_vital(short_name(shape.event));
  event.refuses_odd_lines |= is_of_vital_event && !shape.is_odd && shape.source != Shape::from_whole_text;
  const bool may_be_damage = is_of_vital_event && shape.is_odd;
  if (shape.source == Shape::from_pairs && is_new && !may_be_damage)
    event.is_kept_as_text |= ++event.key_lists > most_key_lists;
  if (is_retired(shape)) return std::nullopt;
  if (is_new) {
    if (shapes_.size() >= limits::text_types.most) throw Error{"it is " + limits::text_types.exceeded()};
    const auto id = static_cast<std::uint16_t>(shapes_.size());
    shapes_.emplace_back(shape).id = id;
    event.shapes[signature] = id;
  }
  return shapes_[event.shapes[signature]];
}

bool Catalog::is_unusual(const Shape& shape) const {
  const std::scoped_lock lock{mutex_};
  const auto event = events_.find(shape.event);
  return event != events_.end() && !event->second.shapes.contains(signature_of(shape));
}

bool Catalog::has_event(const std::string& event) const {
  const std::scoped_lock lock{mutex_};
  return events_.contains(event);
}

bool Catalog::is_kept_as_text(const std::string& event) const {
  const std::scoped_lock lock{mutex_};
  const auto found = events_.find(event);
  return found != events_.end() && found->second.is_kept_as_text;
}

void Catalog::widen(std::uint16_t id, std::size_t field, Format format) {
  const std::scoped_lock lock{mutex_};
  Format& known = shapes_[id].fields[field].format;
  known = std::max(known, format);
}

bool Catalog::is_retired(const Shape& shape) const {
  const Event& event = events_.at(shape.event);
  return (shape.source == Shape::from_pairs && event.is_kept_as_text) || (shape.is_odd && event.refuses_odd_lines);
}

bool Catalog::is_current(Use use) const {
  const std::scoped_lock lock{mutex_};
  return shapes_[use.id].revision() == use.revision && !is_retired(shapes_[use.id]);
}

Catalog::Types Catalog::types(const Quirks& quirks) const {
  const std::scoped_lock lock{mutex_};
  Types all{{}, std::vector<std::uint32_t>(shapes_.size())};
  for (const auto& [name, event] : events_) {
    for (const auto& [signature, id] : event.shapes) {
      if (is_retired(shapes_[id])) continue;
      all.index[id] = static_cast<std::uint32_t>(all.types.size());
      all.types.emplace_back(type_of(shapes_[id], quirks)).id = all.index[id];
    }
  }
  return all;
}

}  // namespace tracebraid::text
