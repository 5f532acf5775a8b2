#include "readers/text/encoder.hpp"

#include <algorithm>

#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

/// A known event keeps the types of its twin also where a vendor added fields, or `trace-cmd report -R` printed it.
Format first_format(std::string_view event, const Pair& pair, std::span<const Wording> wordings) {
  for (const Wording& wording : wordings) {
    const auto known = std::ranges::find(wording.fields(), pair.key, &FieldFormat::name);
    if (known != wording.fields().end()) return known->format == Format::marker ? Format::message : known->format;
  }
  // The other fields of the allocator's events change with every few kernels.
  const bool is_allocators = event.starts_with("kmalloc") || event == "kfree" || event.starts_with("kmem_cache_");
  if (is_allocators && pair.key == "ptr") return Format::address;
  if (is_allocators && pair.key.starts_with("bytes_")) return Format::s64;
  const bool is_name = pair.key.ends_with("comm") || pair.key.ends_with("name");
  return is_name ? Format::text : pair.format;
}

/// Whether the pairs have all fields of some wording. One that comes twice shows that the line was cut, and the next
/// line written onto it.
bool has_each_field_once(std::span<const Pair> pairs, std::span<const Wording> wordings) {
  const auto count = [pairs](const FieldFormat& field) { return std::ranges::count(pairs, field.name, &Pair::key); };
  bool has_all = false;
  for (const Wording& wording : wordings) {
    if (std::ranges::any_of(wording.fields(), [&](const FieldFormat& field) { return count(field) > 1; })) return false;
    has_all |= std::ranges::all_of(wording.fields(), count);
  }
  return has_all;
}

inline std::uint8_t* store_whole(Format format, std::string_view value, std::uint8_t* out) {
  std::uint8_t* const end = store_value(format, value, out);
  return value.empty() ? end : nullptr;
}

/// It tries the values out at `scratch`.
bool fits_strict_formats(std::span<const Pair> pairs, const Shape& shape, std::uint8_t* scratch) {
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const Format format = shape.fields[index].format;
    if (is_strict(format) && store_whole(format, pairs[index].value, scratch) == nullptr) return false;
  }
  return true;
}

std::uint8_t* store_context(Context context, const Origin& origin, const Stamp& stamp, std::uint8_t* out) {
  if (context.flag_form != FlagForm::none) *out++ = stamp.flags;
  if (context.flag_form == FlagForm::letters) *out++ = stamp.preempt_count;
  if (!context.has_tid) return out;
  std::memcpy(out, &*origin.tid, sizeof(std::int32_t));
  return out + sizeof(std::int32_t);
}

}  // namespace

Encoder::Event& Encoder::event_named(std::string_view name) {
  if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
  Event& event = events_.emplace_back();
  event.name = name;
  const std::string_view plain_name = short_name(name);
  event.wordings = known_wordings(plain_name, quirks_);
  event.clue = clue_in(plain_name, dialect_);
  event.is_call = plain_name.starts_with("sys_enter_");
  event.starts_with_own_thread = !quirks_.is_harmony || plain_name != "sched_switch";
  by_name_[event.name] = &event;
  return event;
}

/// The `wakeup` tracers' lines stand in for the scheduler's events. Beside those, they must not count a second time.
std::string_view Encoder::name_of(const Body& body) const {
  if (body.kind == Body::Kind::tracers_wakeup) return quirks_.has_wakeup_events ? "sched_waking" : "sched_wakeup";
  if (body.kind == Body::Kind::tracers_switch) return quirks_.has_switch_events ? "context_switch" : "sched_switch";
  return body.name;
}

// Events come in patterns, such as entry and exit. Testing a guess is faster than finding the name and looking it up.
[[gnu::always_inline]] inline Encoder::Event& Encoder::find_event(std::string_view text, Body& body) {
  for (Event* const guess : last_->followers) {
    if (guess == nullptr || text.size() <= guess->start.size() || is_blank(text[guess->start.size()]) ||
        !has_start(text, guess->start))
      continue;
    body.payload = text.substr(guess->start.size());
    return *(last_ = guess);
  }
  return look_up_event(text, body);
}

Encoder::Event& Encoder::look_up_event(std::string_view text, Body& body) {
  body = split_body(text, dialect_, name_);
  Event& event = event_named(name_of(body));
  const std::string_view start = text.substr(0, text.size() - body.payload.size());
  if (body.kind == Body::Kind::event && body.name.data() == text.data() && start.ends_with(' ')) {
    event.start = start;
    std::shift_right(last_->followers.begin(), last_->followers.end(), 1);
    last_->followers.front() = &event;
  }
  return *(last_ = &event);
}

[[gnu::always_inline]] inline Encoder::LocalShape& Encoder::shape_of_wording(Event& event, Context context,
                                                                             std::size_t index) {
  const auto source = static_cast<int>(index);
  for (LocalShape& local : event.shapes) {
    if (local.shape.source == source && local.shape.context == context) return local;
  }
  event.shapes.push_back({*catalog_->add({event.name, context, source, event.wordings[index].fields()})});
  return event.shapes.back();
}

[[gnu::always_inline]] inline void Encoder::use(LocalShape& local, std::uint8_t* record) {
  if (!std::exchange(local.is_used, true)) uses_.push_back({local.shape.id, local.shape.revision()});
  std::memcpy(record, &local.shape.id, sizeof local.shape.id);
}

[[gnu::always_inline]] inline std::uint8_t* Encoder::store_by_wording(Event& event, Context context,
                                                                      std::string_view text, std::uint8_t* record,
                                                                      std::uint8_t* out) {
  for (std::size_t index = 0; index < event.wordings.size(); ++index) {
    if (std::uint8_t* const end = event.wordings[index].store(text, out)) {
      use(shape_of_wording(event, context, index), record);
      return end;
    }
  }
  return nullptr;
}

Encoder::KeyList& Encoder::key_list_of(Event& event, Context context, int source) {
  for (KeyList& keys : event.key_lists) {
    if (keys.first.source == source && keys.first.context == context &&
        std::ranges::equal(keys.first.fields, pairs_,
                           [](const FieldFormat& field, const Pair& pair) { return is_same(field.name, pair.key); }))
      return keys;
  }
  // A call's wordings are a plugin's, and do not say how the kernel writes its arguments.
  const auto wordings = event.is_call || source != Shape::from_pairs ? std::span<const Wording>{} : event.wordings;
  KeyList keys{{event.name, context, source, {}}};
  for (const Pair& pair : pairs_)
    keys.first.fields.push_back({std::string{pair.key}, first_format(short_name(event.name), pair, wordings)});
  keys.lacks_fields = !wordings.empty() && !has_each_field_once(pairs_, wordings);
  return event.key_lists.emplace_back(std::move(keys));
}

Encoder::LocalShape* Encoder::shape_of_keys(KeyList& keys, bool is_odd) {
  std::optional<LocalShape>& local = is_odd ? keys.odd : keys.sound;
  if (local) return &*local;
  Shape shape = keys.first;
  shape.is_odd = is_odd;
  if (may_be_cut_ && (keys.lacks_fields || catalog_->is_unusual(shape))) return nullptr;
  auto added = catalog_->add(shape);
  return added ? &local.emplace(LocalShape{std::move(*added)}) : nullptr;
}

std::uint8_t* Encoder::store_pairs(LocalShape& local, std::uint8_t* record, std::uint8_t* out) {
  Shape& shape = local.shape;
  for (std::size_t index = 0; index < pairs_.size(); ++index) {
    for (Format& format = shape.fields[index].format;;) {
      if (std::uint8_t* const end = store_whole(format, pairs_[index].value, out)) {
        out = end;
        break;
      }
      if (is_strict(format) && !shape.is_odd) return nullptr;
      if (may_be_cut_ && (pairs_[index].value.empty() || pairs_[index].value == "0x")) return nullptr;
      format = wider(format);
      catalog_->widen(shape.id, index, format);
    }
  }
  use(local, record);
  return out;
}

std::uint8_t* Encoder::store_by_keys(Event& event, Context context, int source, std::uint8_t* record,
                                     std::uint8_t* out) {
  KeyList& keys = key_list_of(event, context, source);
  // A sound shape is made only for a line that fits it, since the catalog judges odd lines by whether there is one.
  const bool may_be_sound = !keys.lacks_fields && (keys.sound || fits_strict_formats(pairs_, keys.first, out));
  LocalShape* local = shape_of_keys(keys, !may_be_sound);
  std::uint8_t* end = local == nullptr ? nullptr : store_pairs(*local, record, out);
  if (end == nullptr && local != nullptr && may_be_sound) {
    local = shape_of_keys(keys, true);
    if (local != nullptr) end = store_pairs(*local, record, out);
  }
  if (end != nullptr) return end;
  event.is_kept_as_text = catalog_->is_kept_as_text(event.name);
  // Damaged lines all differ, and would make the search for a key list long.
  if (!keys.sound && !keys.odd) event.key_lists.pop_back();
  return nullptr;
}

void Encoder::split_payload(Event& event, const Body& body) {
  if (body.kind == Body::Kind::event && event.wordings.empty() && is_marker(body.payload)) {
    pairs_.push_back({"buf", body.payload, Format::message});
    event.clue = Clue::process;
  } else if (event.is_call && !body.payload.starts_with("__syscall_nr=")) {
    split_arguments(body.payload, pairs_);
  } else {
    split_pairs(body.payload, pairs_);
  }
}

/// "ffffffff8138c38b do_idle+0x1b ([kernel.kallsyms])". In a call chain, perf prints the addresses of user code as
/// offsets into their files, so only the symbol is taken from there.
void Encoder::split_sample(const Body& body, const Origin& origin, std::string_view following) {
  const bool has_chain = body.payload.empty() && is_filler(following.substr(0, following.find('\n')), dialect_);
  std::string_view place = has_chain ? take_line(following) : body.payload;
  take_blanks(place);
  const std::string_view address = take_word(place);
  take_blanks(place);
  if (!body.payload.empty()) pairs_.push_back({"ip", address, Format::address});
  if (origin.pid) pairs_.push_back({"pid", pid_ = std::to_string(*origin.pid), Format::s32});
  if (origin.tid) pairs_.push_back({"tid", tid_ = std::to_string(*origin.tid), Format::s32});
  if (!body.period.empty()) pairs_.push_back({"period", body.period, Format::u64});
  if (place.ends_with(')')) place = place.substr(0, place.rfind(" ("));
  pairs_.push_back({"symbol", place.substr(0, place.rfind("+0x")), Format::text});
}

std::uint8_t* Encoder::store_otherwise(Event& event, Context context, Body& body, const Origin& origin,
                                       std::string_view following, std::uint8_t* record, std::uint8_t* out) {
  if (const std::string_view bare = without_remarks(body.payload); bare.size() != body.payload.size()) {
    body.payload = bare;
    if (std::uint8_t* const end = store_by_wording(event, context, bare, record, out)) return end;
  }

  // The kernel's log can quote a trace.
  if (holds_another_line(body.payload, dialect_) && short_name(event.name) != "console") return nullptr;
  if (!event.is_kept_as_text) {
    pairs_.clear();
    body.kind == Body::Kind::sample ? split_sample(body, origin, following) : split_payload(event, body);
    std::uint8_t* const end = store_by_keys(event, context, Shape::from_pairs, record, out);
    if (!event.is_kept_as_text) return end;
  }
  pairs_.assign({{text_key, body.payload, Format::text}});
  return store_by_keys(event, context, Shape::from_whole_text, record, out);
}

std::uint8_t* Encoder::store(const Origin& origin, const Stamp& stamp, std::string_view following, std::uint8_t* out) {
  Body body;
  Event& event = find_event(stamp.body, body);
  if (may_be_cut_ && body.kind == Body::Kind::unnamed) return nullptr;
  const bool are_flags_blank = quirks_.has_blank_flags && stamp.flags == 0 && stamp.preempt_count == 0;
  const Context context{are_flags_blank ? FlagForm::none : stamp.flag_form,
                        origin.tid && body.kind != Body::Kind::sample && event.starts_with_own_thread};
  std::uint8_t* const payload = store_context(context, origin, stamp, out + sizeof(Shape::id));
  if (std::uint8_t* const end = store_by_wording(event, context, body.payload, out, payload)) return end;
  return store_otherwise(event, context, body, origin, following, out, payload);
}

}  // namespace tracebraid::text
