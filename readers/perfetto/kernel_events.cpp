#include "readers/perfetto/kernel_events.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "readers/common/kernel_symbols.hpp"

namespace tracebraid::perfetto {
namespace {

/// For each built-in shape, where its symbols lie. None follows a text.
const std::vector<std::vector<std::size_t>>& symbol_offsets() {
  static const auto all = [] {
    std::vector<std::vector<std::size_t>> by_shape;
    for (const Shape& shape : built_in_shapes()) {
      std::vector<std::size_t>& offsets = by_shape.emplace_back();
      for (std::size_t offset = sizeof(std::int32_t); const NamedField& field : shape.payload) {
        if (field.form == Form::symbol) offsets.push_back(offset);
        offset += size_of(field.form);
      }
    }
    return by_shape;
  }();
  return all;
}

/// Its `common_pid` follows the flags, if it has any.
std::size_t waker_offset(const ParsedEvent& waking) { return waking.shape == built_in::flagged_waking ? 1 : 0; }

/// Completes a stored switch. The state of a thread that is not known is about nobody, so that is -1 too.
void store_previous(const SwitchedThread& thread, char* values) {
  store(thread.tid, values);
  store(thread, values + previous_thread_offset);
  if (thread.tid < 0) store(std::int64_t{-1}, values + previous_thread_offset + sizeof thread);
}

}  // namespace

KernelEvents::KernelEvents(Definitions& definitions, Store& store, Streams& streams)
    : definitions_{&definitions}, store_{&store}, streams_{&streams}, cache_{store.shapes} {}

void KernelEvents::add(const ParsedPacket& packet, const ParsedBatch& batch, const Sequence& sequence) {
  const ParsedBundle& bundle = batch.bundles[packet.index];
  const std::uint64_t key = std::uint64_t{bundle.cpu} << 32U | sequence.id;
  auto found = cpus_.find(key);
  if (found == cpus_.end())
    found = cpus_.emplace(key, Cpu{CpuRecord{streams_->of(sequence.id, bundle.cpu), sequence}}).first;
  auto& [record, running, greatest_at_loss] = found->second;
  Clocks& clocks = definitions_->clocks;
  const ClockId clock = bundle.rest.size == 0 ? boot_clock : read_rare_fields(batch.values[bundle.rest]);
  const std::uint64_t stamp_before = std::max(bundle.previous_end_stamp, bundle.last_read_stamp);
  if (record.is_new() && stamp_before != 0) record.set_complete_after(clocks.time_of({clock, stamp_before}));
  const bool was_in_gap = record.is_in_gap();
  if (record.begin_bundle(bundle, packet.offset_bytes)) running = {};
  if (!was_in_gap && record.is_in_gap()) greatest_at_loss = record.stream->greatest();

  const System& system = definitions_->system;
  const auto events = std::span{batch.events}.subspan(bundle.first_event, bundle.event_count);
  for (const ParsedEvent& event : events) {
    const Time time = clocks.time_of({clock, event.stamp});
    if (!definitions_->start.admits(time, clocks, system)) continue;
    if (system.is_export() && event.kind != ParsedEvent::Kind::unlisted) {
      add_exported(event, Origin::unpacked(packet.origin), batch.values[event.values], time, found->second);
      continue;
    }
    char* const values = event.kind == ParsedEvent::Kind::unlisted
                             ? add_unlisted(event, batch, time, *record.stream)
                             : record.stream->add(time, event.shape, batch.values[event.values]);
    if (event.kind == ParsedEvent::Kind::known) replace_symbols(event.shape, values, sequence);
    follow_threads(event, values, time, running, bundle.cpu);
    // A page that the recorder could not parse may have been anywhere in the bundle.
    if (!bundle.has_errors || &event == &events.back()) record.reach(time);
  }
  if (!events.empty()) record.end_bundle(events.back().stamp);
}

ClockId KernelEvents::read_rare_fields(std::string_view message) {
  std::uint64_t clock = 0;
  std::uint64_t ftrace_stamp = 0;
  std::uint64_t boot_stamp = 0;
  for (const WireField& field : Fields{message}) {
    if (field.number == bundle::event_descriptor) definitions_->descriptors.add(field.bytes);
    if (field.number == bundle::clock) clock = field.value;
    if (field.number == bundle::ftrace_timestamp) ftrace_stamp = field.value;
    if (field.number == bundle::boot_timestamp) boot_stamp = field.value;
  }
  if (clock == 0) return boot_clock;
  if (clock == bundle::monotonic_raw) return raw_monotonic_clock;
  if (boot_stamp != 0) definitions_->clocks.relate({ftrace_clock, ftrace_stamp}, {boot_clock, boot_stamp});
  return ftrace_clock;
}

char* KernelEvents::add_unlisted(const ParsedEvent& event, const ParsedBatch& batch, Time time, Stream& stream) {
  const std::string_view values = batch.values[event.values];
  const std::string_view signature{values.end(), event.signature_bytes};
  const auto& entry = cache_.find({.generation = definitions_->descriptors.generation()}, "", signature,
                                  [this](const auto& entries) { return shape_of(entries); });
  if (entry.shape) return stream.add(time, *entry.shape, values);

  Values kept;
  kept.put_bytes(values.substr(0, sizeof(std::int32_t)));
  kept.put_text(shape_of(Signature::entries(signature)).name);
  const Shape other{"ftrace_other", fields_from("common_pid:s32"), fields_from("event:text")};
  return stream.add(time, store_->shapes.add_always(other), kept.all());
}

Shape KernelEvents::shape_of(std::span<const Signature::Entry> entries) {
  const auto number = static_cast<Number>(entries.front().id);
  const auto* const described = number == ftrace_event::generic ? nullptr : definitions_->descriptors.use(number);
  Shape shape{std::string{described != nullptr ? described->name : entries.front().name}, {{"common_pid", Form::s32}}};
  if (shape.name.empty()) shape.name = fmt::format("ftrace_{}", number);
  for (const auto& [form, id, name] : entries.subspan(1)) {
    NamedField& field = shape.payload.emplace_back(NamedField{std::string{name}, form});
    if (described != nullptr && described->fields.contains(static_cast<Number>(id))) {
      field = described->fields.at(static_cast<Number>(id));
      if (form == Form::text) field.form = form;
    }
    if (field.name.empty()) field.name = fmt::format("field_{}", id);
  }
  return shape;
}

SwitchedThread KernelEvents::previous_thread(const Running& running, Time time, unsigned cpu) const {
  if (running.is_switched_in) return running.thread;
  constexpr std::int32_t idle_priority = 120;
  const std::int32_t tid = running.since <= time ? running.thread.tid : unknown_id;
  SwitchedThread thread{.tid = tid, .priority = tid == 0 ? idle_priority : unknown_id};
  std::string name{definitions_->threads.name_of(tid)};
  if (tid == 0) name = fmt::format("swapper/{}", cpu);
  if (name.empty() || tid == unknown_id) name = "<unknown>";
  name.copy(thread.comm.data(), comm_bytes - 1);
  return thread;
}

void KernelEvents::add_exported(const ParsedEvent& event, const Origin& origin, std::string_view values, Time time,
                                Cpu& cpu) {
  const bool is_switch = event.shape == built_in::sched_switch;
  // This switch is made up. The slice began with some other event, which showed the thread.
  char* const place = origin.role == Origin::Role::first_slice ? cpu.record.stream->add_first(time, event.shape, values)
                                                               : cpu.record.stream->add(time, event.shape, values);
  // Switches are written later than the other events, so only they tell how far the record is whole.
  if (is_switch && time > cpu.greatest_at_loss) cpu.record.reach(time);

  // Where an export names no thread, the kernel's state knows it better than a guess from the packets before.
  if (event.kind == ParsedEvent::Kind::compact_waking) store(unknown_id, place + waker_offset(event));
  if (event.shape == built_in::cpu_frequency || event.shape == built_in::cpu_idle) store(unknown_id, place);
  if (event.kind == ParsedEvent::Kind::compact_switch || (is_switch && origin.role == Origin::Role::after_hole)) {
    store_previous(previous_thread({}, earliest, 0), place);
  }
}

void KernelEvents::follow_threads(const ParsedEvent& event, char* values, Time time, Running& running, unsigned cpu) {
  using enum ParsedEvent::Kind;
  if (event.kind == compact_waking) {
    const bool is_known = running.is_switched_in && running.since <= time;
    store(is_known ? running.thread.tid : unknown_id, values + waker_offset(event));
    return;
  }
  if (event.kind == compact_switch) {
    const SwitchedThread previous = previous_thread(running, time, cpu);
    store_previous(previous, values);
  }
  const auto tid = stored<std::int32_t>(values);
  if (event.shape == built_in::sched_switch) {
    running = {stored<SwitchedThread>(values + next_thread_offset), time, true};
  } else if (!running.is_switched_in) {
    running = {{.tid = tid}, time};
  }

  const char* const payload = values + sizeof tid;
  if (event.shape == built_in::print) definitions_->threads.add_marker(tid, payload + size_of(Form::address));
  if (event.shape == built_in::task_newtask) {
    constexpr std::uint64_t clone_thread = 0x10000;
    const auto flags = stored<std::uint64_t>(payload + sizeof tid + comm_bytes);
    definitions_->threads.add_created(stored<std::int32_t>(payload), tid, (flags & clone_thread) == 0);
  }
}

// The trace hides the kernel's addresses. Each name gets a made-up one, so that it is shown as in other formats.
void KernelEvents::replace_symbols(ShapeId shape, char* values, const Sequence& sequence) {
  constexpr std::uint64_t first_address = 0xFFFF'0000'0000'0000U;
  constexpr std::uint64_t spacing = 0x100;
  for (const std::size_t offset : symbol_offsets()[shape]) {
    const std::string* const name =
        sequence.interned(interned_data::kernel_symbols, stored<std::uint64_t>(values + offset));
    if (name == nullptr) continue;
    const std::string_view kept = std::string_view{*name}.substr(0, Signature::most_name_bytes);
    auto found = symbol_addresses_.find(kept);
    if (found == symbol_addresses_.end()) {
      store_->budget->spend(Budget::entry_bytes + kept.size());
      found = symbol_addresses_.emplace(kept, first_address + (spacing * symbol_addresses_.size())).first;
    }
    store(found->second, values + offset);
  }
}

void KernelEvents::finish(Trace& trace) {
  std::map<std::uint64_t, CpuRecord*> in_order;
  for (auto& [key, cpu] : cpus_) in_order[key] = &cpu.record;
  std::map<unsigned, std::uint64_t> lost = definitions_->system.lost_events();
  for (const auto& [key, record] : in_order) {
    record->finish(definitions_->system);
    if (!record->has_events()) continue;
    if (const auto count = lost.extract(static_cast<unsigned>(key >> 32U))) record->count_lost(count.mapped());
  }

  std::string symbols;
  for (const auto& [name, address] : symbol_addresses_)
    symbols += fmt::format("{:x} t {}\n", address, name.substr(0, name.find('\n')));
  if (!symbols.empty()) trace.symbols = kernel_symbols([symbols] { return symbols; });
}

}  // namespace tracebraid::perfetto
