#include "readers/perfetto/parse_packets.hpp"

namespace tracebraid::perfetto {

std::string packet_fault() {
  try {
    throw;
  } catch (const DecodeError& error) {
    return error.what();
  } catch (const protozero::end_of_buffer_exception&) {
    return "a field of the packet runs past the end of its message";
  } catch (const protozero::exception&) {
    return "the packet holds something that is no protobuf field";
  }
}

const ParsedBatch& PacketParser::parse(const Batch& batch) {
  out_.packets.clear();
  out_.bundles.clear();
  out_.events.clear();
  out_.track_events.clear();
  out_.damages.clear();
  out_.values.clear();
  offset_bytes_ = batch.offset_bytes;
  batch.damage.empty() ? parse_each(batch.packets, false) : add_damage(batch.damage);
  out_.inflated_bytes = inflater_.take_total();
  return out_;
}

void PacketParser::add_damage(std::string cause) {
  out_.packets.push_back({.offset_bytes = offset_bytes_,
                          .index = static_cast<std::uint32_t>(out_.damages.size()),
                          .holds = ParsedPacket::Holds::damage});
  out_.damages.push_back(std::move(cause));
}

void PacketParser::parse_each(std::string_view packets, bool are_inflated) {
  // Compressed packets have a checksum, so bad ones were written that way. After this many, the rest are given up.
  constexpr int most_bad_inflated = 100;
  const std::uint64_t first_bytes = offset_bytes_;
  int bad = 0;
  for (const WireField& field : Fields{packets}) {
    if (field.number != trace::packet || !field.has_bytes()) continue;
    try {
      parse_one(field.bytes, are_inflated);
    } catch (const std::exception&) {
      if (is_half_parsed_) out_.packets.pop_back();
      is_half_parsed_ = false;
      if (are_inflated && ++bad == most_bad_inflated) throw;
      add_damage(packet_fault());
    }
    if (!are_inflated) offset_bytes_ = first_bytes + static_cast<std::uint64_t>(field.bytes.end() - packets.begin());
  }
}

void PacketParser::parse_one(std::string_view message, bool is_inflated) {
  using enum ParsedPacket::Holds;
  out_.check_size();
  ParsedPacket& parsed = out_.packets.emplace_back();
  parsed.offset_bytes = offset_bytes_;
  is_half_parsed_ = true;
  Number body_number = 0;
  std::string_view body;
  bool has_rare_fields = false;
  for (const WireField& field : Fields{message}) {
    switch (field.number) {
      case packet::ftrace_events:
      case packet::track_event:
      case packet::compressed_packets:
      case packet::zstd_packets:
        if (!field.has_bytes()) throw DecodeError{"the packet has a number where its events should be"};
        body_number = field.number;
        body = field.bytes;
        break;
      case packet::timestamp:
        parsed.stamp = field.value;
        parsed.has_stamp = true;
        break;
      case packet::clock_id:
        parsed.clock = static_cast<std::uint32_t>(field.value);
        break;
      case packet::sequence_id:
        parsed.sequence = static_cast<std::uint32_t>(field.value);
        break;
      case packet::machine_id:
        parsed.machine = static_cast<std::uint32_t>(field.value);
        break;
      case packet::sequence_flags:
        parsed.clears_state |= (field.value & packet::incremental_state_cleared) != 0;
        parsed.needs_state = (field.value & packet::needs_incremental_state) != 0;
        break;
      case packet::old_state_cleared:
        parsed.clears_state |= field.value != 0;
        break;
      case packet::previous_dropped:
        parsed.follows_loss = field.value != 0;
        break;
      case packet::first_on_sequence:
        parsed.is_first = field.value != 0;
        break;
      case packet::export_origin:
        parsed.origin = field.value;
        break;
      case packet::interned_data:
      case packet::defaults:
      case packet::clock_snapshot:
      case packet::track_descriptor:
      case packet::thread_descriptor:
      case packet::process_tree:
      case packet::system_info:
      case packet::perf_sample:
      case packet::service_event:
      case packet::trace_config:
      case packet::trace_stats:
      case packet::ftrace_stats:
      case packet::export_header:
        has_rare_fields = true;
        break;
      default:
        break;
    }
  }

  if (body_number == packet::ftrace_events) {
    parsed.holds = bundle;
    parsed.index = static_cast<std::uint32_t>(out_.bundles.size());
    parse_bundle(body, out_, scratch_);
  } else if (body_number == packet::track_event) {
    parsed.holds = track_event;
    parsed.index = static_cast<std::uint32_t>(out_.track_events.size());
    parse_track_event(body, out_, scratch_);
  } else if (body_number != 0) {
    if (is_inflated) throw DecodeError{"compressed packets hold compressed packets"};
    out_.packets.pop_back();
    is_half_parsed_ = false;
    const bool is_zstd = body_number == packet::zstd_packets;
    return parse_each(is_zstd ? inflater_.from_zstd(body) : inflater_.from_zlib(body), true);
  }
  if (has_rare_fields) parsed.rest = out_.values.put_bytes(message);
  is_half_parsed_ = false;
}

}  // namespace tracebraid::perfetto
