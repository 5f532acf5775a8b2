#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>

#include "readers/perfetto/sequence.hpp"
#include "readers/perfetto/streams.hpp"
#include "readers/symbols/stack_table.hpp"

namespace tracebraid::perfetto {

class SampleStacks;

/// Makes events of a machine's stack samples, which the recorder has unwound and named.
class Samples {
 public:
  Samples(Store& store, Streams& streams) : store_{&store}, streams_{&streams} {}

  /// Takes a sequence's `TracePacketDefaults`.
  void set_defaults(std::string_view message, const Sequence& sequence);
  /// Takes a whole packet that holds a sample. `time` is nothing if it is not known.
  void add(std::string_view packet, Sequence& sequence, std::optional<Time> time);

  /// The trace must have its threads and its environment.
  void finish(Trace& trace);
  void add_notes(std::vector<std::string>& notes) const;

 private:
  /// What one sequence samples.
  struct Source {
    std::string event = "perf_sample";
    std::string unit = "samples";
    std::string tracepoint{};
    std::uint64_t period = 1;
    std::optional<ShapeId> shape{};
    std::uint64_t generation = 0;  ///< Of the sequence, for which these hold.
    absl::flat_hash_map<std::uint64_t, const symbols::Location*> frames{};
  };

  Source& source_of(const Sequence& sequence);
  std::optional<ShapeId> shape_of(const Source& source);
  const symbols::Location* location_of(std::uint64_t frame_id, const Sequence& sequence);
  StackId stack_of(std::string_view sample, const Sequence& sequence, Source& source);

  Store* store_;
  Streams* streams_;
  std::map<std::uint32_t, Source> sources_;
  std::map<std::array<std::string, 3>, std::optional<ShapeId>> shapes_;
  std::vector<std::pair<std::string, std::string>> tracepoints_;  ///< By the names of their samples.
  std::shared_ptr<SampleStacks> stacks_;
  std::vector<const symbols::Location*> locations_;
  std::uint64_t lost_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace tracebraid::perfetto
