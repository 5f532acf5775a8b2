#include "readers/perfetto/machine.hpp"

#include <fmt/core.h>

#include "readers/common/salvage.hpp"
#include "readers/perfetto/blocks.hpp"

namespace tracebraid::perfetto {
namespace {

std::string clock_name(ClockId clock) {
  if (clock == boot_clock) return "boot";
  if (clock == monotonic_clock) return "monotonic";
  if (clock == raw_monotonic_clock) return "monotonic_raw";
  return clock == realtime_clock ? "realtime" : fmt::format("clock {}", clock);
}

}  // namespace

Machine::Machine(Definitions& definitions, Store& store, const Damage& damage)
    : definitions_{&definitions},
      store_{&store},
      damage_{&damage},
      kernel_streams_{store},
      program_streams_{store},
      kernel_events_{definitions, store, kernel_streams_},
      track_events_{definitions, store, program_streams_},
      exported_events_{definitions, store, kernel_streams_, program_streams_},
      samples_{store, kernel_streams_} {
  definitions.clocks.forget_uses();
}

void Machine::catch_up_on_damage(Sequence& sequence) const {
  if (std::exchange(sequence.damages_seen, damage_->count) != damage_->count) sequence.lose(damage_->last);
}

Sequence& Machine::sequence_of(const ParsedPacket& packet) {
  bool is_new = false;
  if (recent_ == nullptr || recent_->id != packet.sequence) {
    const auto added = sequences_.try_emplace(packet.sequence, packet.sequence, *store_->budget);
    recent_ = &added.first->second;
    is_new = added.second;
  }
  Sequence& sequence = *recent_;
  if (is_new && packet.is_first) {
    sequence.starts_whole = true;
    sequence.damages_seen = damage_->count;
  }
  // The recorder cannot tell a sequence's first packet from one after a loss, and flags both.
  if (packet.follows_loss && !is_new && !packet.is_first)
    sequence.lose({Gap::Kind::lost, packet.offset_bytes, "Perfetto's buffer was full, and it dropped packets"});
  catch_up_on_damage(sequence);
  return sequence;
}

void Machine::add(const ParsedPacket& packet, const ParsedBatch& batch) {
  Sequence& sequence = sequence_of(packet);
  if (packet.clears_state) sequence.clear_state();
  const bool is_sample = packet.rest.size != 0 && add_rare_fields(packet, batch.values[packet.rest], sequence);
  // A clock that counts differences moves with every packet, whatever that holds.
  const auto reading = packet.has_stamp ? sequence.read_clock(packet.clock, packet.stamp) : std::nullopt;
  if (is_sample) [[unlikely]] {
    samples_.add(batch.values[packet.rest], sequence,
                 reading ? std::optional{definitions_->clocks.time_of(*reading)} : std::nullopt);
  }
  if (packet.holds == ParsedPacket::Holds::bundle) kernel_events_.add(packet, batch, sequence);
  if (packet.holds == ParsedPacket::Holds::track_event && !add_track_event(packet, batch, sequence, reading))
    ++skipped_events_;
}

bool Machine::add_track_event(const ParsedPacket& packet, const ParsedBatch& batch, Sequence& sequence,
                              std::optional<Reading> reading) {
  if (packet.needs_state && !sequence.has_state) return false;
  const ParsedTrackEvent& event = batch.track_events[packet.index];
  if (!exported_events_.takes(packet, event)) return track_events_.add(event, batch.values, sequence, reading);
  return reading && exported_events_.add(packet, batch, sequence, definitions_->clocks.time_of(*reading));
}

bool Machine::add_rare_fields(const ParsedPacket& packet, std::string_view message, Sequence& sequence) {
  bool is_sample = false;
  for (const WireField& field : Fields{message}) {
    switch (field.number) {
      case packet::interned_data:
        sequence.add_interned(field.bytes);
        break;
      case packet::defaults:
        sequence.set_defaults(field.bytes);
        samples_.set_defaults(field.bytes, sequence);
        break;
      case packet::perf_sample:
        is_sample = true;
        break;
      case packet::clock_snapshot:
        definitions_->clocks.add_snapshot(field.bytes, sequence.clocks);
        break;
      case packet::track_descriptor:
        definitions_->tracks.add_descriptor(field.bytes);
        break;
      case packet::thread_descriptor:
        sequence.legacy_thread = definitions_->tracks.add_thread_descriptor(field.bytes);
        if (sequence.has_state) sequence.legacy_clock_us = number_in(field.bytes, thread_descriptor::reference_us);
        break;
      case packet::process_tree:
        definitions_->threads.add_process_tree(field.bytes);
        break;
      case packet::service_event:
        if (packet.has_stamp && number_in(field.bytes, service_event::tracing_started) != 0)
          definitions_->start.set(packet.stamp);
        break;
      default:
        definitions_->system.add(field);
    }
  }
  return is_sample;
}

void Machine::flush() {
  kernel_streams_.flush();
  program_streams_.flush();
}

std::vector<std::string> Machine::notes() const {
  std::vector<std::string> all;
  definitions_->system.add_notes(all);
  samples_.add_notes(all);
  if (skipped_events_ != 0) {
    all.push_back(fmt::format(
        "Left out {}, whose names or times depend on packets that the file lacks. In a ring buffer, a shorter "
        "clear_period_ms of incremental_state_config loses fewer.",
        counted(skipped_events_, "track event")));
  }
  if (definitions_->clocks.has_unrelated_times()) {
    all.emplace_back(
        "Some events are on a clock that no snapshot relates to that of the others. Their times are as recorded.");
  }
  return all;
}

std::vector<Trace> Machine::finish(const Trace& model) {
  for (auto& [id, sequence] : sequences_) {
    catch_up_on_damage(sequence);
    if (sequence.last_time != earliest) track_events_.note_loss(sequence, latest);
  }
  std::vector<Trace> traces(2, model);
  Trace& kernel = traces.front();
  Trace& programs = traces.back();
  programs.user_space = true;
  programs.damage = std::move(track_events_.losses);
  for (Gap& gap : programs.damage) gap.file = model.path;
  kernel_events_.finish(kernel);
  definitions_->threads.describe(kernel);
  for (Trace& trace : traces) {
    trace.clock.name = clock_name(definitions_->clocks.primary());
    trace.clock.from_epoch = definitions_->clocks.primary() == realtime_clock;
    definitions_->system.describe(trace);
    add_events(trace.user_space ? program_streams_ : kernel_streams_, *store_, trace);
  }
  samples_.finish(kernel);

  if (!program_streams_.has_events()) {
    traces.pop_back();
  } else if (!kernel_streams_.has_events()) {
    traces.erase(traces.begin());
  }
  traces.front().notes = notes();
  return traces;
}

}  // namespace tracebraid::perfetto
