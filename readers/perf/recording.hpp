#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/trace.hpp>
#include <unordered_map>
#include <vector>

#include "readers/ftrace/tracing_data.hpp"
#include "readers/perf/attribute.hpp"

namespace tracebraid::perf {

/// What a perf.data says about its records: from the file's header, or from records of their own in a pipe's output.
class Recording {
 public:
  /// Reads a file's header. Throws `Error` unless its events are described.
  explicit Recording(const File& file);

  /// Whether `take` has a use for records of this type.
  static bool describes(std::uint32_t type);
  void take(std::uint32_t type, std::string_view bytes);
  void take_tracing_data(const File& file, std::uint64_t offset);

  /// Null if the sample's id is unknown.
  [[nodiscard]] const Attribute* attribute_of_sample(std::string_view sample) const {
    if (attributes.size() <= 1) return attributes.empty() ? nullptr : attributes.data();
    if (id_offset_ == 0 || id_offset_ + 8 > sample.size()) return nullptr;
    return attribute_with(load<std::uint64_t>(&sample[id_offset_], order));
  }
  /// Where the part that a `PERF_SAMPLE_` flag adds lies in a record that is no sample, if it has one.
  [[nodiscard]] std::optional<std::size_t> find_in_trailer(std::string_view bytes, std::uint64_t flag) const;
  /// The CPU on which the event of that id was opened, if the file says.
  [[nodiscard]] std::optional<unsigned> cpu_of(std::uint64_t id) const;

  [[nodiscard]] Coverage coverage() const;
  /// Whether each buffer holds its newest samples, and holds them newest first.
  [[nodiscard]] bool overwrites() const;
  /// Whether each CPU's samples stand in the file in the order of their times, but for those of nested interrupts.
  [[nodiscard]] bool cpus_are_in_order() const;

  ByteOrder order;
  std::uint64_t data_begin = 0;
  std::uint64_t data_end = 0;
  bool is_part_of_folder = false;  ///< Most records are in other files, one for each of perf's threads.
  bool has_switch_records = false;
  std::string damage;  ///< What is missing from the header.
  std::vector<Attribute> attributes;
  std::optional<ftrace::TracingData> tracing_data;
  std::function<std::string()> read_symbols;  ///< Empty if there are none.
  std::optional<TimeRange> sample_times;      ///< Of the first and last sample, if perf looked.
  std::map<std::string, std::string> properties;
  /// By path. Empty where several builds had one path.
  std::map<std::string, std::string> build_ids;

 private:
  static constexpr std::uint32_t no_attribute = ~std::uint32_t{0};

  [[nodiscard]] const Attribute* attribute_with(std::uint64_t id) const {
    // The kernel numbers its events in turn, so one recording's ids are nearly always close together.
    if (const std::uint64_t place = id - first_id_; place < by_near_id_.size()) [[likely]] {
      return by_near_id_[place] == no_attribute ? nullptr : &attributes[by_near_id_[place]];
    }
    const auto found = by_far_id_.find(id);
    return found == by_far_id_.end() ? nullptr : &attributes[found->second];
  }
  void add_attribute(std::string_view bytes, ByteReader ids);
  void add_id(std::uint64_t id, std::uint64_t attribute);
  void read_features(const File& file, std::uint64_t flags);
  void take_feature(std::uint64_t feature, ByteReader in);
  void take_build_ids(ByteReader in, std::uint64_t size_bytes);
  void take_id_index(ByteReader in);
  void take_simpleperf(std::uint32_t type, std::string_view body);
  void read_tracing_data(ByteReader in);

  unsigned id_offset_ = 0;
  std::uint64_t first_id_ = 0;
  std::vector<std::uint32_t> by_near_id_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_far_id_;
  std::unordered_map<std::uint64_t, unsigned> cpu_by_id_;
  std::size_t online_cpus_ = 0;
  bool follows_threads_ = false;
  bool has_buffer_per_thread_ = false;
  std::string split_record_;
};

}  // namespace tracebraid::perf
