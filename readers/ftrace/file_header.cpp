#include "readers/ftrace/file_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

namespace tracebraid::ftrace {
namespace {

namespace option {

constexpr std::uint16_t done = 0;
constexpr std::uint16_t date = 1;
constexpr std::uint16_t buffer = 3;
constexpr std::uint16_t trace_clock = 4;
constexpr std::uint16_t uname = 5;
constexpr std::uint16_t offset = 7;
constexpr std::uint16_t version = 9;
constexpr std::uint16_t tsc_to_ns = 14;
constexpr std::uint16_t headers = 16;
constexpr std::uint16_t ftrace_events = 17;
constexpr std::uint16_t events = 18;
constexpr std::uint16_t printk = 20;
constexpr std::uint16_t command_lines = 21;
constexpr std::uint16_t text_buffer = 22;

}  // namespace option

constexpr std::uint16_t compressed_flag = 1;

[[noreturn]] void refuse_latency_format() {
  throw Error{"it holds ftrace's latency format, which is text; record binary events instead"};
}

std::string text_of(ByteReader& in) { return std::string{before_zero(in.bytes(in.remaining()))}; }

/// "mono" from "local global [mono] boot".
std::string chosen_clock(std::string_view list) {
  const auto first = list.find('[');
  return first == std::string_view::npos ? "" : std::string{list.substr(first + 1, list.find(']', first) - first - 1)};
}

ByteReader read_option_body(ByteReader& in) { return {std::string{in.bytes(in.u32())}, in.order, "an option"}; }

}  // namespace

FileHeader::FileHeader(const File& file) {
  ByteReader in{file, 0, ByteOrder::little, "the file's header"};
  data.read_preamble(in);
  if (data.version == "6") {
    read_version6(file, in);
  } else if (data.version == "7") {
    read_version7(file, in);
  } else {
    throw Error{fmt::format("trace.dat version {:.10} is not supported; we read 6 and 7", data.version)};
  }
}

void FileHeader::add_cpu(CpuData cpu) {
  if (cpu.cpu > limits::cpus.most || cpus.size() > 16 * limits::cpus.most)
    throw Error{"it is " + limits::cpus.exceeded()};
  if (cpu.page_bytes <= data.data_offset || cpu.page_bytes > limits::block_size.most) {
    throw Error{fmt::format("a page size of {} bytes is impossible", cpu.page_bytes)};
  }
  cpu.offset_bytes = std::min(cpu.offset_bytes, low_mask(62));
  cpu.size_bytes = std::min(cpu.size_bytes, low_mask(62));
  cpus.push_back(std::move(cpu));
}

void FileHeader::read_option(std::uint16_t id, ByteReader& option) {
  const auto add_offset = [&](std::int64_t unit_ns) {
    const __int128_t ns = __int128_t{std::strtoll(text_of(option).c_str(), nullptr, 0)} * unit_ns + scale.offset_ns;
    if (ns <= earliest.count() || ns >= latest.count()) throw Error{"the time offset is more than 146 years"};
    scale.offset_ns = static_cast<std::int64_t>(ns);
  };
  has_date |= id == option::date;
  if (id == option::date) add_offset(1000);
  if (id == option::offset) add_offset(1);
  if (id == option::trace_clock && clock.empty()) clock = chosen_clock(text_of(option));
  if (id == option::uname) uname = text_of(option);
  if (id == option::version) recorder_version = text_of(option);
  if (id == option::tsc_to_ns) {
    scale.multiplier = option.u32();
    scale.shift = option.u32() % 64;
  }
}

void FileHeader::read_cpu_table(ByteReader& in, const std::string& instance, std::uint32_t cpu_count) {
  for (unsigned cpu = 0; cpu < cpu_count; ++cpu) add_cpu({instance, cpu, in.u64(), in.u64(), data.page_bytes, false});
}

void FileHeader::read_version6(const File& file, ByteReader& in) {
  data.read_sections(in);
  const std::uint32_t cpu_count = in.u32();
  std::map<std::uint64_t, std::string> instances;
  bool has_clock = false;
  std::string tag = in.string();
  if (tag.starts_with("options")) {
    for (std::uint16_t id = in.u16(); id != option::done; id = in.u16()) {
      ByteReader option = read_option_body(in);
      read_option(id, option);
      has_clock |= id == option::trace_clock;
      if (id != option::buffer) continue;
      const std::uint64_t offset = option.u64();
      instances[offset] = option.string();
    }
    tag = in.string();
  }
  if (tag.starts_with("latency")) refuse_latency_format();
  if (tag != "flyrecord") throw Error{"the table of CPUs is missing"};
  read_cpu_table(in, "", cpu_count);
  if (has_clock && clock.empty()) clock = chosen_clock(in.bytes(in.u64()));
  for (const auto& [offset, name] : instances) {
    ByteReader table{file, offset, data.order, "the table of CPUs of instance " + name};
    if (table.string() != "flyrecord") throw Error{"the table of CPUs of instance " + name + " is missing"};
    read_cpu_table(table, name, cpu_count);
  }
}

ByteReader FileHeader::section(const File& file, std::uint64_t offset, std::uint16_t id,
                               const std::string& what) const {
  if (offset >= file.size())
    throw Error{fmt::format("the file is cut short: {} should be at byte {}, past its end", what, offset)};
  ByteReader in{file, offset, data.order, what};
  if (in.u16() != id) throw Error{fmt::format("at byte {}: expected {}", offset, what)};
  const bool is_compressed = (in.u16() & compressed_flag) != 0;
  in.skip(4);
  const std::uint64_t size_bytes = in.u64();
  if (!is_compressed) return {std::string{in.bytes(size_bytes)}, data.order, what};
  const std::uint32_t packed_bytes = in.u32();
  const std::uint32_t unpacked_bytes = in.u32();
  check_unpacked_size(packed_bytes, unpacked_bytes);
  const std::string_view packed = in.bytes(packed_bytes);
  std::string bytes(unpacked_bytes, '\0');
  decompress(compression, packed, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
  return {std::move(bytes), data.order, what};
}

void FileHeader::read_buffer(const File& file, ByteReader& option) {
  ByteReader header{file, option.u64(), data.order, "a buffer's header"};
  header.skip(2);
  const bool is_compressed = (header.u16() & compressed_flag) != 0;
  const std::string instance = option.string();
  if (const std::string own_clock = option.string(); cpus.empty()) {
    clock = own_clock;
  } else if (own_clock != clock && option.remaining() > 8) {
    throw Error{fmt::format("its buffers use the clocks '{}' and '{}', which cannot be compared", clock, own_clock)};
  }
  const std::uint32_t page_bytes = option.u32();
  for (std::uint32_t count = option.u32(); count > 0; --count)
    add_cpu({instance, option.u32(), option.u64(), option.u64(), page_bytes, is_compressed});
}

void FileHeader::read_version7(const File& file, ByteReader& in) {
  const std::string algorithm = in.string();
  in.string();
  if (algorithm == "zstd") compression = Compression::zstd;
  if (algorithm == "zlib") compression = Compression::zlib;
  if (compression == Compression::none && algorithm != "none")
    throw Error{fmt::format("the compression '{:.20}' is not supported", algorithm)};

  std::map<std::uint16_t, std::uint64_t> sections;
  std::vector<ByteReader> buffers;
  std::set<std::uint64_t> visited;
  for (std::uint64_t next = in.u64(); next != 0;) {
    if (!visited.insert(next).second) throw Error{"the sections of options form a loop"};
    ByteReader options =
        section(file, std::exchange(next, 0), option::done, "the options that say where each CPU's events are");
    while (options.remaining() != 0) {
      const std::uint16_t id = options.u16();
      ByteReader option = read_option_body(options);
      read_option(id, option);
      if (id == option::text_buffer) refuse_latency_format();
      if (id >= option::headers && id <= option::command_lines) sections[id] = option.u64();
      if (id == option::done) next = option.u64();
      if (id == option::buffer) buffers.push_back(std::move(option));
    }
  }
  if (buffers.empty() || !sections.contains(option::headers))
    throw Error{"the recording was not finished: the options that say where each CPU's events are were never written"};
  const auto read = [&](std::uint16_t id, const char* what, void (TracingData::*reader)(ByteReader&)) {
    if (!sections.contains(id)) return;
    ByteReader contents = section(file, sections[id], id, what);
    (data.*reader)(contents);
  };
  read(option::headers, "the description of the headers", &TracingData::read_headers);
  read(option::ftrace_events, "the formats of ftrace's events", &TracingData::read_ftrace_events);
  read(option::events, "the formats of the events", &TracingData::read_events);
  read(option::printk, "the formats of trace_printk", &TracingData::read_printk_formats);
  read(option::command_lines, "the saved command lines", &TracingData::read_command_lines);
  for (ByteReader& buffer : buffers) read_buffer(file, buffer);
}

}  // namespace tracebraid::ftrace
