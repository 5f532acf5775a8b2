#include "readers/perf/recording.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "readers/symbols/build_id.hpp"

namespace tracebraid::perf {
namespace {

using record::number_at;

std::string counted_string(ByteReader& in) { return std::string{before_zero(in.bytes(in.u32()))}; }

[[noreturn]] void refuse_hardware_trace() {
  throw Error{
      "it holds a hardware instruction trace (AUX data, as from Intel PT or CoreSight), which we do not read; "
      "perf script --no-itrace -i FILE > samples.txt saves its other samples as text, which we do"};
}

namespace feature {

constexpr unsigned tracing_data = 1;
constexpr unsigned build_ids = 2;
constexpr unsigned hostname = 3;
constexpr unsigned release = 4;
constexpr unsigned version = 5;
constexpr unsigned architecture = 6;
constexpr unsigned cpu_count = 7;
constexpr unsigned event_names = 12;
constexpr unsigned auxtrace = 18;
constexpr unsigned sample_times = 21;
constexpr unsigned folder_format = 24;

}  // namespace feature

}  // namespace

Recording::Recording(const File& file) : order{file.read(0, 1) == "P" ? ByteOrder::little : ByteOrder::big} {
  constexpr std::uint64_t pipe_header_bytes = 16;
  ByteReader in{file, 8, order, "the file's header"};
  data_begin = pipe_header_bytes;
  data_end = file.size();
  if (in.u64() == pipe_header_bytes) return;

  const std::uint64_t entry_bytes = in.u64();
  ByteReader entries{file, in.u64(), order, "the list of events"};
  const std::uint64_t entries_bytes = in.u64();
  data_begin = std::min(in.u64(), file.size());
  const std::uint64_t data_bytes = in.u64();
  in.skip(16);
  const std::uint64_t features = in.u64();
  if (entry_bytes <= 16 || entries_bytes < entry_bytes)
    throw Error{"its header lists no events: perf was probably killed before it wrote them"};
  for (std::uint64_t count = entries_bytes / entry_bytes; count > 0; --count) {
    const std::string attribute{entries.bytes(entry_bytes - 16)};
    ByteReader ids{file, entries.u64(), order, "the list of event ids"};
    add_attribute(attribute, {std::string{ids.bytes(entries.u64())}, order, "the list of event ids"});
  }
  if (data_bytes == 0 && data_begin < file.size()) {
    damage = "perf was killed before it finished the header, so the events' names and formats are missing";
  } else if (data_bytes > file.size() - data_begin) {
    damage = "the file is cut short, so the last records and the events' names and formats are missing";
  } else {
    data_end = data_begin + data_bytes;
    read_features(file, features);
  }
}

void Recording::add_id(std::uint64_t id, std::uint64_t attribute) {
  constexpr std::uint64_t most_near_ids = 1U << 18;
  if (attribute >= attributes.size()) throw DecodeError{"an id belongs to no event of the recording"};
  if (by_far_id_.size() + cpu_by_id_.size() > limits::field_types.most)
    throw Error{"the list of event ids is " + limits::field_types.exceeded()};
  ++attributes[attribute].id_count;
  if (by_near_id_.empty()) first_id_ = id;
  if (const std::uint64_t place = id - first_id_; place < most_near_ids) {
    by_near_id_.resize(std::max(by_near_id_.size(), place + 1), no_attribute);
    by_near_id_[place] = static_cast<std::uint32_t>(attribute);
  } else {
    by_far_id_[id] = static_cast<std::uint32_t>(attribute);
  }
}

void Recording::add_attribute(std::string_view bytes, ByteReader ids) {
  if (attributes.size() > limits::field_types.most)
    throw Error{"the list of events is " + limits::field_types.exceeded()};
  const Attribute& added = attributes.emplace_back(bytes, order);
  has_switch_records |= added.writes_switches;
  while (ids.remaining() >= 8) add_id(ids.u64(), attributes.size() - 1);
  if (attributes.size() == 1)
    id_offset_ =
        added.offset_of((added.sample_type & PERF_SAMPLE_IDENTIFIER) != 0 ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID);
}

void Recording::read_features(const File& file, std::uint64_t flags) {
  // A 32-bit big-endian machine writes the set as two words, the low one first. Bit 0 is never set, and the host's name
  // always is.
  if ((flags >> feature::hostname & 1U) == 0 && (flags >> (32 + feature::hostname) & 1U) != 0)
    flags = std::rotl(flags, 32);
  if ((flags >> feature::auxtrace & 1U) != 0) refuse_hardware_trace();
  is_part_of_folder = (flags >> feature::folder_format & 1U) != 0;
  try {
    ByteReader places{file, data_end, order, "the list of the header's sections"};
    for (; flags != 0; flags &= flags - 1) {
      const std::uint64_t offset = places.u64();
      const std::uint64_t size_bytes = places.u64();
      if (const auto which = static_cast<unsigned>(std::countr_zero(flags)); which == feature::tracing_data) {
        take_tracing_data(file, offset);
      } else if (which == feature::build_ids) {
        take_build_ids({file, offset, order, "the list of build ids"}, size_bytes);
      } else {
        take_feature(which, {file, offset, order, "a section of the header"});
      }
    }
  } catch (const Error& error) {
    damage = error.what();
  }
}

void Recording::take_tracing_data(const File& file, std::uint64_t offset) {
  read_tracing_data({file, offset, order, "the description of the events"});
  read_symbols = tracing_data->symbol_reader(file);
}

void Recording::read_tracing_data(ByteReader in) {
  ftrace::TracingData data;
  data.read_preamble(in);
  data.read_sections(in);
  tracing_data = std::move(data);
}

void Recording::take_feature(std::uint64_t feature, ByteReader in) {
  if (feature == feature::hostname) properties["hostname"] = counted_string(in);
  if (feature == feature::release) properties["kernel_release"] = counted_string(in);
  if (feature == feature::version) properties["recorder_version"] = counted_string(in);
  if (feature == feature::architecture) properties["architecture"] = counted_string(in);
  if (feature == feature::event_names) {
    const std::uint32_t count = in.u32();
    const std::uint32_t attribute_bytes = in.u32();
    for (std::uint32_t index = 0; index < count && index < attributes.size(); ++index) {
      in.skip(attribute_bytes);
      const std::uint64_t ids = in.u32();
      attributes[index].name = counted_string(in);
      in.skip(8 * ids);
    }
  }
  if (feature == feature::cpu_count) {
    in.skip(4);  // Those that could be brought online.
    online_cpus_ = in.u32();
  }
  if (feature == feature::sample_times) {
    const TimeRange times{Time{in.u64()}, Time{in.u64()}};
    if (times.begin > Time{} && times.begin <= times.end && times.end < latest) sample_times = times;
  }
}

void Recording::take_build_ids(ByteReader in, std::uint64_t size_bytes) {
  constexpr std::size_t id_offset = 12;
  constexpr std::size_t id_room = 20;
  constexpr std::size_t path_offset = 36;
  constexpr std::uint16_t has_size = 1U << 15;
  for (const std::uint64_t start = in.position(); in.position() - start + path_offset <= size_bytes;) {
    std::string entry{in.bytes(path_offset)};
    const auto flags = number_at<std::uint16_t>(entry, 4, order);
    const auto size = number_at<std::uint16_t>(entry, 6, order);
    // The events do not depend on this list, and a binary whose id is unknown is not trusted.
    if (size < path_offset || size - path_offset > in.remaining()) return;
    const std::string path{before_zero(in.bytes(size - path_offset))};
    if ((flags & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL) continue;
    const std::size_t id_bytes =
        (flags & has_size) != 0 ? static_cast<std::uint8_t>(entry[id_offset + id_room]) : id_room;
    const std::string id = symbols::build_id_text(entry.substr(id_offset, std::min(id_bytes, id_room)));
    if (std::string& known = build_ids.try_emplace(path, id).first->second; known != id) known.clear();
  }
}

void Recording::take_id_index(ByteReader in) {
  constexpr std::uint64_t any = ~std::uint64_t{0};
  for (std::uint64_t count = in.u64(); count > 0; --count) {
    const std::uint64_t id = in.u64();
    in.skip(8);
    const std::uint64_t cpu = in.u64();
    const std::uint64_t tid = in.u64();
    const Attribute* const attribute = attribute_with(id);
    if (attribute == nullptr) continue;
    if (cpu <= limits::cpus.most) cpu_by_id_[id] = static_cast<unsigned>(cpu);
    has_buffer_per_thread_ |= cpu == any;
    follows_threads_ |= (attribute->is_tracepoint || attribute->writes_switches) && tid != any;
  }
}

void Recording::take_simpleperf(std::uint32_t type, std::string_view body) {
  // A record of more than 64 KiB is stored in pieces.
  if (type == record::simpleperf_split) {
    if (split_record_.size() > limits::metadata_size.most)
      throw Error{"a record is " + limits::metadata_size.exceeded()};
    split_record_ += body;
    return;
  }
  std::string whole;
  if (type == record::simpleperf_split_end) {
    whole = std::exchange(split_record_, {});
    if (whole.size() < record::header_bytes) return;
    type = number_at<std::uint32_t>(whole, 0, order);
    body = std::string_view{whole}.substr(record::header_bytes);
  }
  ByteReader in{std::string{body}, order, "a record"};
  if (type == record::simpleperf_event_ids) {
    for (std::uint64_t count = in.u64(); count > 0; --count) {
      const std::uint64_t attribute = in.u64();
      add_id(in.u64(), attribute);
    }
  } else if (type == record::simpleperf_symbols) {
    read_symbols = [text = std::make_shared<const std::string>(in.bytes(in.u32()))] { return *text; };
  } else if ((type == record::simpleperf_tracing_data || type == record::tracing_data) && body.size() > 4 &&
             body.substr(4).starts_with(ftrace::tracing_magic)) {
    in.skip(4);
    read_tracing_data(std::move(in));
  }
}

bool Recording::describes(std::uint32_t type) {
  constexpr std::array types{record::attribute,
                             record::build_id,
                             record::id_index,
                             record::auxtrace_info,
                             record::auxtrace,
                             record::thread_map,
                             record::event_update,
                             record::feature,
                             record::simpleperf_split,
                             record::simpleperf_split_end,
                             record::simpleperf_event_ids,
                             record::simpleperf_tracing_data,
                             record::simpleperf_symbols};
  return std::ranges::find(types, type) != types.end();
}

void Recording::take(std::uint32_t type, std::string_view bytes) {
  constexpr std::uint64_t name_update = 2;
  if (type == record::auxtrace_info || type == record::auxtrace) refuse_hardware_trace();
  const std::string_view body = bytes.substr(record::header_bytes);
  ByteReader in{std::string{body}, order, "a record"};
  if (type == record::attribute) {
    in.skip(number_at<std::uint32_t>(body, 4, order));
    add_attribute(body, std::move(in));
  } else if (type == record::build_id) {
    take_build_ids({std::string{bytes}, order, "a record"}, bytes.size());
  } else if (type == record::id_index) {
    take_id_index(std::move(in));
  } else if (type == record::thread_map) {
    // All threads are listed as the one thread -1.
    follows_threads_ |= in.u64() != 0 && static_cast<std::int32_t>(in.u64()) != -1;
  } else if (type == record::feature) {
    const std::uint64_t which = in.u64();
    take_feature(which, std::move(in));
  } else if (type == record::event_update) {
    const std::uint64_t which = in.u64();
    if (const Attribute* const attribute = attribute_with(in.u64()); attribute != nullptr && which == name_update)
      attributes[static_cast<std::size_t>(attribute - attributes.data())].name = before_zero(in.bytes(in.remaining()));
  } else {
    take_simpleperf(type, body);
  }
}

std::optional<std::size_t> Recording::find_in_trailer(std::string_view bytes, std::uint64_t flag) const {
  if (attributes.empty()) return std::nullopt;
  // Without the identifier that stands last, all events have the same trailer.
  const Attribute* attribute = attributes.data();
  if (attributes.size() > 1 && attribute->trailer_offset_of(PERF_SAMPLE_IDENTIFIER) != 0)
    attribute = attribute_with(number_at<std::uint64_t>(bytes, bytes.size() - 8, order));
  const std::size_t back = attribute != nullptr ? attribute->trailer_offset_of(flag) : 0;
  return back == 0 || back + record::header_bytes > bytes.size() ? std::nullopt : std::optional{bytes.size() - back};
}

std::optional<unsigned> Recording::cpu_of(std::uint64_t id) const {
  const auto found = cpu_by_id_.find(id);
  return found == cpu_by_id_.end() ? std::nullopt : std::optional{found->second};
}

Coverage Recording::coverage() const {
  // Only tracepoints count: a counter may exist on some CPUs alone, and perf opens a dummy event on all of them.
  // Without any, it is the switch records that matter.
  const bool has_tracepoints = std::ranges::any_of(attributes, &Attribute::is_tracepoint);
  const auto counts = [has_tracepoints](const Attribute& one) {
    return has_tracepoints ? one.is_tracepoint : one.writes_switches;
  };
  Coverage coverage{.some_threads = follows_threads_};
  std::set<unsigned> cpus;
  for (const auto& [id, cpu] : cpu_by_id_) {
    if (counts(*attribute_with(id))) cpus.insert(cpu);
  }
  std::size_t fewest_ids = online_cpus_;
  for (const Attribute& attribute : attributes) {
    if (!counts(attribute)) continue;
    coverage.some_threads |= attribute.starts_on_exec;
    coverage.sampled |= attribute.is_tracepoint && attribute.period != 1;
    if (attribute.id_count != 0) fewest_ids = std::min(fewest_ids, attribute.id_count);
  }
  // Before Linux 5.19 there is no index of the ids, but an event for all threads has one id on each CPU.
  coverage.some_cpus = cpus.empty() ? !coverage.some_threads && fewest_ids < online_cpus_ : cpus.size() < online_cpus_;
  return coverage;
}

bool Recording::overwrites() const { return std::ranges::any_of(attributes, &Attribute::writes_backward); }

bool Recording::cpus_are_in_order() const {
  const bool may_be_per_thread = has_buffer_per_thread_ || (cpu_by_id_.empty() && follows_threads_);
  return !may_be_per_thread && std::ranges::all_of(attributes, [](const Attribute& one) {
    return one.cpu_offset != 0 && one.time_offset != 0 && !one.writes_backward;
  });
}

}  // namespace tracebraid::perf
