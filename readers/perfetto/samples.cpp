#include "readers/perfetto/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tracebraid/text.hpp>

#include "readers/common/own_blocks.hpp"
#include "readers/symbols/demangle.hpp"
#include "readers/symbols/given_frames.hpp"
#include "readers/symbols/saved_threads.hpp"
#include "readers/symbols/weights.hpp"

namespace tracebraid::perfetto {
namespace {

// Field numbers, from Perfetto's profile_packet.proto, profile_common.proto and perf_events.proto.
namespace perf_sample {
constexpr Number cpu = 1, pid = 2, tid = 3, callstack = 4, unwind_error = 16, lost = 17, skipped = 18;
}
namespace timebase {
constexpr Number in_packet_defaults = 12, in_sample_defaults = 1;
constexpr Number period = 1, frequency = 2, tracepoint = 3, counter = 4, raw_event = 5, tracepoint_name = 1;
}  // namespace timebase
namespace stack_tables {
constexpr Number function_names = 5, frames = 6, callstacks = 7, path_parts = 17, mappings = 19;
constexpr Number callstack_frame = 2, frame_function = 2, frame_mapping = 3, frame_address = 4, mapping_path_part = 7;
}  // namespace stack_tables

constexpr std::string_view unnamed_samples_note =
    "Perfetto found no names for some frames of: {}. Record on a device that has these files with their symbols.";

/// The payload of a sample's event.
struct [[gnu::packed]] StoredSample {
  std::int32_t pid, tid;
  std::uint64_t period;
  std::uint32_t callstack;
};

std::string counter_name(std::uint64_t counter) {
  constexpr std::array names{"cpu-clock",        "cpu-clock",        "page-faults",  "task-clock",
                             "context-switches", "cpu-migrations",   "minor-faults", "major-faults",
                             "alignment-faults", "emulation-faults", "cycles",       "instructions",
                             "cache-references", "cache-misses",     "branches",     "branch-misses"};
  return counter < names.size() ? names[counter] : fmt::format("counter_{}", counter);
}

/// Calls `visit` with each number of a repeated field, packed or not.
template <class Visit>
void for_each_number(std::string_view message, Number number, const Visit& visit) {
  for (const WireField& field : Fields{message}) {
    if (field.number != number) continue;
    if (!field.has_bytes()) visit(field.value);
    for (const char* next = field.bytes.begin(); next != field.bytes.end();)
      visit(protozero::decode_varint(&next, field.bytes.end()));
  }
}

std::string_view entry_in(const Sequence& sequence, Number table, std::uint64_t id) {
  const std::string* const entry = sequence.interned(table, id);
  return entry != nullptr ? *entry : std::string_view{};
}

using SwitchNames = absl::flat_hash_map<std::int64_t, std::pair<Time, std::string>>;

/// The process tree seldom names threads, so this reads the trace for the last name that a switch gives each.
SwitchNames names_in_switches(const Trace& trace) {
  std::vector<const EventType*> switches;
  for (const EventType& type : trace.types) {
    if (type.name == "sched_switch") switches.push_back(&type);
  }
  const Field<std::optional<std::int64_t>> tid{switches, "next_pid"};
  const Field<std::optional<std::string_view>> comm{switches, "next_comm"};
  SwitchNames names;
  for (OwnBlocks blocks{trace}; const Block* const block = switches.empty() ? nullptr : blocks.next();) {
    for (const Record& record : block->records) {
      const Event event = block->event(record);
      if (!event[tid] || !event[comm]) continue;
      auto& [time, name] = names.try_emplace(*event[tid], earliest, "").first->second;
      if (time <= event.time()) std::tie(time, name) = std::pair{event.time(), *event[comm]};
    }
  }
  return names;
}

}  // namespace

class SampleStacks final : public symbols::TabledStacks {
 public:
  [[nodiscard]] bool has_samples() const override { return true; }

  [[nodiscard]] std::optional<StackKind> kind_of(const EventType& type) const override {
    const auto known = kinds.find(type.name);
    return known != kinds.end() && is_sample(type) ? std::optional{known->second} : std::nullopt;
  }

  [[nodiscard]] Sample describe(const Event& event) const override {
    Sample sample = read(event);
    sample.stack = StackId::none;
    return sample;
  }

  [[nodiscard]] std::unique_ptr<Sampler> sampler(const TraceSet& /*traces*/, const Trace& /*trace*/) const override {
    struct StoredSampler final : Sampler {
      explicit StoredSampler(const SampleStacks& of) : source{&of} {}
      Sample sample(const Event& event) override { return source->read(event); }
      const SampleStacks* source;
    };
    return std::make_unique<StoredSampler>(*this);
  }

  symbols::GivenFrames given{table, unnamed_samples_note};
  symbols::StackTable::Recent recent;
  std::map<std::string, StackKind> kinds;
  std::optional<symbols::SavedThreads> threads;

 private:
  /// The kernel's events all have a context.
  static bool is_sample(const EventType& type) {
    return (!type.common_context || type.common_context->members.empty()) && type.payload->members.size() == 4 &&
           type.payload->members.back().name == "callstack";
  }

  [[nodiscard]] Sample read(const Event& event) const {
    if (!is_sample(event.type())) return {};
    const auto values = stored<StoredSample>(reinterpret_cast<const char*>(event.place.fields));
    Sample sample = threads->describe(std::int64_t{values.tid});
    const auto& names = names_.get([&event] { return names_in_switches(*event.tracefile().trace); });
    if (const auto name = names.find(*sample.tid); name != names.end() && sample.tid != 0)
      sample.comm = name->second.second;
    sample.pid = std::int64_t{values.pid};
    sample.weight = values.period;
    sample.stack = StackId{values.callstack};
    return sample;
  }

  symbols::Lazy<SwitchNames> names_;
};

Samples::Source& Samples::source_of(const Sequence& sequence) {
  const auto [entry, is_new] = sources_.try_emplace(sequence.id);
  if (is_new) store_->budget->spend(2 * sizeof(Source));
  Source& source = entry->second;
  if (std::exchange(source.generation, sequence.generation) != sequence.generation) source.frames.clear();
  return source;
}

void Samples::set_defaults(std::string_view message, const Sequence& sequence) {
  constexpr std::size_t most_name_bytes = 128;
  const auto base = field_in(bytes_in(message, timebase::in_packet_defaults), timebase::in_sample_defaults);
  if (!base) return;
  Source& source = source_of(sequence) = {.event = counter_name(number_in(base->bytes, timebase::counter))};
  if (field_in(base->bytes, timebase::raw_event)) source.event = "raw_counter";
  // Under its own name, it would pass for the tracepoint's record.
  source.tracepoint =
      bytes_in(bytes_in(base->bytes, timebase::tracepoint), timebase::tracepoint_name).substr(0, most_name_bytes);
  if (!source.tracepoint.empty()) source.event = Source{}.event;
  const std::string unit = symbols::kind_of_perf_event(source.event, false).unit;
  const std::uint64_t frequency_hz = number_in(base->bytes, timebase::frequency);
  // The kernel keeps a clock's period fixed. That of any other counter varies, and is not recorded.
  const std::uint64_t period =
      frequency_hz != 0 && unit == "ns" ? 1'000'000'000 / frequency_hz : number_in(base->bytes, timebase::period);
  if (period == 0) return;
  source.period = period;
  source.unit = unit;
}

const symbols::Location* Samples::location_of(std::uint64_t frame_id, const Sequence& sequence) {
  using namespace stack_tables;
  constexpr std::size_t most_text_bytes = 4096;
  const auto text_in = [&](Number table, std::uint64_t id) {
    return bytes_in(entry_in(sequence, table, id), interned_name::name).substr(0, most_text_bytes);
  };
  const std::string_view frame = entry_in(sequence, frames, frame_id);
  std::string path;
  for_each_number(entry_in(sequence, mappings, number_in(frame, frame_mapping)), mapping_path_part,
                  [&](std::uint64_t id) {
                    if (path.size() < most_text_bytes) path.append("/").append(text_in(path_parts, id));
                  });
  const bool is_kernel = path == "/kernel";
  if (path.starts_with("/[") || path == "/") path.erase(0, 1);
  const std::string function = symbols::demangle(text_in(function_names, number_in(frame, frame_function)));
  return stacks_->given.location(
      {function, is_kernel ? symbols::kernel_module : path, number_in(frame, frame_address), is_kernel});
}

StackId Samples::stack_of(std::string_view sample, const Sequence& sequence, Source& source) {
  locations_.clear();
  const std::string_view callstack =
      entry_in(sequence, stack_tables::callstacks, number_in(sample, perf_sample::callstack));
  store_->count_growth(callstack.size());
  for_each_number(callstack, stack_tables::callstack_frame, [&](std::uint64_t id) {
    const symbols::Location*& location = source.frames[id];
    if (location == nullptr) location = location_of(id, sequence);
    locations_.push_back(location);
  });
  std::ranges::reverse(locations_);
  const bool is_cut = number_in(sample, perf_sample::unwind_error) != 0;
  return stacks_->table.intern(locations_, is_cut ? symbols::Ending::recorder : symbols::Ending::unremarkable,
                               stacks_->recent);
}

/// Sources that count different things must not share a name, or their weights would be added.
std::optional<ShapeId> Samples::shape_of(const Source& source) {
  const auto [entry, is_new] = shapes_.try_emplace({source.event, source.unit, source.tracepoint});
  if (!is_new) return entry->second;
  const std::string name =
      stacks_->kinds.contains(source.event) ? fmt::format("{}_{}", source.event, shapes_.size()) : source.event;
  stacks_->kinds[name] = {.unit = source.unit, .is_sample = true, .has_chains = true};
  if (!source.tracepoint.empty()) tracepoints_.emplace_back(name, source.tracepoint);
  return entry->second = store_->shapes.add({name, {}, fields_from("pid:s32 tid:s32 period:u64 callstack:u32")});
}

void Samples::add(std::string_view packet, Sequence& sequence, std::optional<Time> time) {
  using namespace stack_tables;
  // Heap profiles fill the same tables, so they are kept only for samples.
  sequence.add_interned_messages(bytes_in(packet, packet::interned_data),
                                 {function_names, frames, callstacks, path_parts, mappings});
  const std::string_view sample = bytes_in(packet, packet::perf_sample);
  lost_ += std::min<std::uint64_t>(number_in(sample, perf_sample::lost), ~std::uint32_t{0});
  if (!field_in(sample, perf_sample::callstack) && !field_in(sample, perf_sample::skipped)) return;
  const std::uint64_t cpu = number_in(sample, perf_sample::cpu);
  if (cpu > limits::cpus.most) throw DecodeError{"a sample is " + limits::cpus.exceeded()};

  if (!stacks_) stacks_ = std::make_shared<SampleStacks>();
  Source& source = source_of(sequence);
  const StackId stack = time && sequence.has_state ? stack_of(sample, sequence, source) : StackId::none;
  if (!source.shape && stack != StackId::none) source.shape = shape_of(source);
  if (stack == StackId::none || !source.shape) {
    ++skipped_;
    return;
  }
  const StoredSample values{id_in(sample, perf_sample::pid), id_in(sample, perf_sample::tid), source.period,
                            static_cast<std::uint32_t>(stack)};
  store(values, streams_->of(sequence.id, static_cast<unsigned>(cpu)).add(*time, *source.shape, sizeof values));
}

void Samples::finish(Trace& trace) {
  if (!stacks_) return;
  stacks_->threads.emplace(trace);
  trace.stacks = stacks_;
  trace.environment.insert(trace.environment.end(), tracepoints_.begin(), tracepoints_.end());
}

void Samples::add_notes(std::vector<std::string>& notes) const {
  if (lost_ == 0 && skipped_ == 0) return;
  notes.push_back(
      fmt::format("The profile lacks samples: {} that the kernel dropped, and {} that Perfetto gave no stack. Sample "
                  "less often, or with a "
                  "larger ring_buffer_pages.",
                  format_count(lost_), format_count(skipped_)));
}

}  // namespace tracebraid::perfetto
