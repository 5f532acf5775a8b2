#pragma once

#include <map>
#include <vector>

#include "readers/perfetto/exported_events.hpp"
#include "readers/perfetto/kernel_events.hpp"
#include "readers/perfetto/samples.hpp"
#include "readers/perfetto/track_events.hpp"

namespace tracebraid::perfetto {

/// The damage that a file has shown so far. It may have cost any sequence some packets.
struct Damage {
  std::uint64_t count = 0;
  Loss last;
};

/// Takes one machine's packets, in the order of the file. They become a trace of its kernel and one of its programs.
class Machine {
 public:
  Machine(Definitions& definitions, Store& store, const Damage& damage);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() = default;

  /// Throws `DecodeError` or `protozero::exception` for a malformed packet.
  void add(const ParsedPacket& packet, const ParsedBatch& batch);
  /// Frees the memory that its streams hold.
  void flush();
  /// `model` has what the file tells, and no machine. Returns the traces that have events, or else one that has none.
  std::vector<Trace> finish(const Trace& model);

 private:
  Sequence& sequence_of(const ParsedPacket& packet);
  void catch_up_on_damage(Sequence& sequence) const;
  /// Returns whether the packet holds a stack sample.
  bool add_rare_fields(const ParsedPacket& packet, std::string_view message, Sequence& sequence);
  bool add_track_event(const ParsedPacket& packet, const ParsedBatch& batch, Sequence& sequence,
                       std::optional<Reading> reading);
  [[nodiscard]] std::vector<std::string> notes() const;

  Definitions* definitions_;
  Store* store_;
  const Damage* damage_;
  std::map<std::uint32_t, Sequence> sequences_;
  Sequence* recent_ = nullptr;
  Streams kernel_streams_, program_streams_;
  KernelEvents kernel_events_;
  TrackEvents track_events_;
  ExportedEvents exported_events_;
  Samples samples_;
  std::uint64_t skipped_events_ = 0;
};

}  // namespace tracebraid::perfetto
