#include "readers/perf/reader.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "readers/folder.hpp"
#include "readers/ftrace/records.hpp"
#include "readers/perf/scanner.hpp"

namespace tracebraid::perf {
namespace {

namespace fs = std::filesystem;

/// For a file that lacks the names that perf gives.
std::string name_of(const Attribute& attribute) {
  constexpr std::array hardware{"cycles",       "instructions", "cache-references",
                                "cache-misses", "branches",     "branch-misses"};
  constexpr std::array software{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations"};
  if (!attribute.name.empty()) return attribute.name;
  if (attribute.type == PERF_TYPE_HARDWARE && attribute.config < hardware.size()) return hardware[attribute.config];
  if (attribute.type == PERF_TYPE_SOFTWARE && attribute.config < software.size()) return software[attribute.config];
  if (attribute.type == PERF_TYPE_TRACEPOINT) return fmt::format("tracepoint:{}", attribute.config);
  return fmt::format("event:{}:{:#x}", attribute.type, attribute.config);
}

/// A fixed period is not in the samples. The decoder writes it over each one's header.
bool needs_period(const Attribute& attribute) {
  return attribute.offset_of(PERF_SAMPLE_PERIOD) == 0 && attribute.period != 0;
}

/// A sample that is no tracepoint record: a view of the sample itself.
EventType sample_type(const Attribute& attribute, ByteOrder order) {
  FieldType payload;
  payload.members.push_back(needs_period(attribute) ? integer_type("period", 8, false, native_order) : padding_type(8));
  for (unsigned offset = 8; offset < attribute.fixed_bytes; offset += 8) {
    const auto is_at = [&](std::uint64_t flag) { return attribute.offset_of(flag) == offset; };
    if (is_at(PERF_SAMPLE_TID)) {
      payload.members.push_back(integer_type("pid", 4, true, order));
      payload.members.push_back(integer_type("tid", 4, true, order));
    } else if (is_at(PERF_SAMPLE_IP) || is_at(PERF_SAMPLE_ADDR)) {
      payload.members.emplace_back(integer_type(is_at(PERF_SAMPLE_IP) ? "ip" : "addr", 8, false, order)).base = 16;
    } else {
      payload.members.push_back(is_at(PERF_SAMPLE_PERIOD) ? integer_type("period", 8, false, order) : padding_type(8));
    }
  }
  EventType type;
  type.name = name_of(attribute);
  type.id = attribute.config;
  type.payload = settled(std::move(payload));
  compile(type);
  return type;
}

class SampleDecoder final : public Decoder {
 public:
  SampleDecoder(Recording recording, std::vector<std::vector<Stretch>> blocks, std::vector<EventType>& types)
      : recording_{std::move(recording)},
        blocks_{std::move(blocks)},
        records_{recording_.tracing_data.value_or(ftrace::TracingData{}), true, types} {
    for (const Attribute& attribute : recording_.attributes) {
      const bool is_record = attribute.type == PERF_TYPE_TRACEPOINT && (attribute.sample_type & PERF_SAMPLE_RAW) != 0 &&
                             records_.describes(attribute.config);
      sample_types_.push_back(is_record ? std::nullopt : std::optional{static_cast<std::uint32_t>(types.size())});
      if (!is_record) types.push_back(sample_type(attribute, recording_.order));
    }
  }

  void decode(Block& block) const override {
    gather(block);
    const std::string_view bytes{reinterpret_cast<const char*>(block.data), block.bytes.size()};
    for (std::size_t offset = 0; offset < bytes.size();) {
      const std::size_t size = load<std::uint16_t>(block.data + offset + 6, recording_.order);
      if (size < record::header_bytes || size > bytes.size() - offset)
        throw DecodeError{"the file has changed since it was opened"};
      try {
        if (load<std::uint32_t>(block.data + offset, recording_.order) == record::sample)
          add_sample(block, offset, bytes.substr(offset, size));
      } catch (const DecodeError& error) {
        if (block.holes.empty()) block.add_damage(block.records.size(), 0, error.what());
        block.holes.back().next_event = block.records.size();
      }
      offset += size;
    }
    records_.render_printk(block);
  }

 private:
  void gather(Block& block) const {
    const File file{block.tracefile->files[block.info().file]};
    block.resize(block.info().size_bytes);
    auto room = block.bytes.span();
    for (const Stretch& stretch : blocks_[block.info().token]) {
      if (file.read(stretch.offset_bytes, room.first(stretch.size_bytes)) != stretch.size_bytes)
        throw DecodeError{"the file has shrunk since it was opened"};
      room = room.subspan(stretch.size_bytes);
    }
  }

  void add_sample(Block& block, std::uint64_t offset, std::string_view sample) const {
    const auto index = recording_.attribute_of(sample, true);
    if (!index || sample.size() < recording_.attributes[*index].fixed_bytes)
      throw DecodeError{"the file has changed since it was opened"};
    const Attribute& attribute = recording_.attributes[*index];
    const std::uint64_t time =
        attribute.time_offset == 0 ? 0 : load<std::uint64_t>(&sample[attribute.time_offset], recording_.order);
    if (const auto type = sample_types_[*index]) {
      if (needs_period(attribute)) std::memcpy(&block.bytes[offset], &attribute.period, sizeof attribute.period);
      EventWriter{block}.add(time, *type, offset * 8, (offset + sample.size()) * 8);
    } else {
      const auto [begin, end] = attribute.find_raw(sample, recording_.order);
      EventWriter{block}.add(time, records_.check(block.data, offset + begin, offset + end), (offset + begin) * 8,
                             (offset + end) * 8);
    }
  }

  Recording recording_;
  std::vector<std::vector<Stretch>> blocks_;
  ftrace::RecordTable records_;
  std::vector<std::optional<std::uint32_t>> sample_types_;  ///< By attribute; nothing for a tracepoint with its record.
};

bool recognises(const fs::path& file) {
  const std::string start = first_bytes(file, 8);
  return start == "PERFILE2" || start == "2ELIFREP" || start == "PERFFILE";
}

Trace open(const fs::path& path, const OpenOptions& /*options*/) {
  const File file{path};
  if (file.read(0, 8) == "PERFFILE") throw Error{"perf.data version 1 is not supported; we read version 2"};
  Recording recording{file};
  Trace trace;
  trace.path = path;
  trace.format = "perf.data";
  auto blocks = scan(file, recording, trace);
  if (recording.attributes.empty()) throw Error{"it describes no events: the recording ends before they were written"};
  if (!recording.damage.empty()) trace.damage.push_back(damage_to(path, recording.data_end, recording.damage));
  trace.environment.assign(recording.properties.begin(), recording.properties.end());
  trace.environment.emplace_back("tracer_name", "perf");
  trace.host = trace.property("hostname");
  trace.architecture = trace.property("architecture");
  const bool has_times =
      std::ranges::any_of(recording.attributes, [](const Attribute& one) { return one.time_offset != 0; });
  trace.clock = {.name = "perf", .exists = has_times, .identity = fs::canonical(path)};
  trace.decoder = std::make_shared<const SampleDecoder>(std::move(recording), std::move(blocks), trace.types);
  return trace;
}

}  // namespace

constexpr Reader reader{"perf.data", Reader::Shape::file, recognises, open_each<open>};

}  // namespace tracebraid::perf
