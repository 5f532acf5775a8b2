#pragma once

#include <optional>
#include <vector>

#include "readers/ftrace/records.hpp"
#include "readers/perf/cpu_streams.hpp"
#include "readers/perf/switches.hpp"
#include "readers/perf/threads.hpp"

namespace tracebraid::perf {

/// The sample of which an event was made.
struct StoredSample {
  const Attribute* attribute;
  std::string_view bytes;  ///< Its header may have been overwritten, and so may the high half of its raw part's size.
  unsigned flags;          ///< The low byte of those in its header.
};

/// Decodes blocks of samples. A tracepoint's sample becomes an event of that tracepoint, as in ftrace.
class SampleDecoder final : public Decoder {
 public:
  SampleDecoder(Recording recording, SampleIndex index, ThreadTable threads, std::vector<EventType>& types);

  void decode(Block& block) const override;

  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] const ThreadTable& threads() const { return threads_; }
  /// `type` is an index into the trace's own types. Null if nothing was recorded of it.
  [[nodiscard]] const Attribute* attribute_of(std::size_t type) const { return attributes_by_type_[type]; }
  [[nodiscard]] std::optional<StoredSample> sample_of(const Event& event) const;

 private:
  void gather(Block& block) const;
  template <ByteOrder Order>
  void add_samples(Block& block, std::size_t& offset, bool& has_printk) const;

  Recording recording_;
  SampleIndex index_;
  ThreadTable threads_;
  ftrace::RecordTable records_;
  std::vector<const Attribute*> attributes_by_type_;
  bool writes_periods_ = false;
  std::vector<std::optional<std::uint32_t>> sample_types_;  ///< By attribute; nothing for a tracepoint with its record.
  std::optional<SwitchEvents> switches_;
};

}  // namespace tracebraid::perf
