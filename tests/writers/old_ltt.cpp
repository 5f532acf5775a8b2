#include <fmt/core.h>
#include <zlib.h>

#include <set>
#include <utility>

#include "tests/writers/writer.hpp"

// The three formats that keep their event definitions in text files.
namespace writers {
namespace {

using enum Spec::Kind;

constexpr std::uint32_t magic = 0x00D6B7ED;
constexpr std::uint64_t billion = 1'000'000'000;

std::string xml_fields(const Spec& spec, bool is_facility);

std::string xml_type(const Spec& spec, bool is_facility) {
  const char* const fixed = is_facility ? "_fixed" : "";
  if (spec.kind <= integer) return fmt::format("<{}int{} size={}/>", spec.kind == natural ? "u" : "", fixed, spec.size);
  if (spec.kind == real) return fmt::format("<float size=\"{}\"/>", spec.size);
  if (spec.kind == string) return "<string/>";
  if (spec.kind == structure) return "<struct>" + xml_fields(spec, is_facility) + "</struct>";
  const std::string element = xml_type(spec.parts.front(), is_facility);
  if (spec.kind == array) return fmt::format("<array size={}>{}</array>", spec.size, element);
  return is_facility ? fmt::format("<sequence><uint_fixed size={}/>{}</sequence>", spec.size, element)
                     : fmt::format("<sequence lengthsize={}>{}</sequence>", spec.size, element);
}

std::string xml_fields(const Spec& spec, bool is_facility) {
  std::string text;
  for (const Spec& part : spec.parts)
    text += fmt::format("<field name={}><description>it's here</description>{}</field>\n", part.name,
                        xml_type(part, is_facility));
  return text;
}

class Version22Writer final : public Writer {
 public:
  /// The recipe's types come after the 20 ids that the format fixes.
  static constexpr std::size_t first_id = 20;

  Version22Writer(const std::filesystem::path& folder, const Recipe& recipe) : Writer{folder, recipe} {
    write_file(
        folder / "info/system.xml",
        fmt::format(
            R"(<system node_name="old" arch_size="{}" endian="{}_ENDIAN" ltt_major_version="2" ltt_minor_version="2" ltt_block_size="{}">It's a test</system>)",
            recipe.word_bytes == 4 ? "ILP32" : "LP64", recipe.is_big_endian ? "BIG" : "LITTLE", recipe.block_bytes));
    std::string text = "<facility name=core>\n";
    for (std::size_t id = 0; id < first_id; ++id) {
      text += id == 17 || id == 18
                  ? fmt::format("<event name=block_{}><typeref name=mark/></event>\n", id == 17 ? "start" : "end")
                  : fmt::format("<event name=unused{}/>\n", id);
    }
    for (const Spec& type : recipe.types)
      text += fmt::format("<event name={}>{}</event>\n", type.name, xml_type(type, false));
    write_file(folder / "eventdefs/core.xml", text +
                                                  "<type name=mark><struct><field name=all><array size=5><uint "
                                                  "size=4/></array></field></struct></type>\n</facility>\n");
  }

  void add(const Chunk& chunk) override {
    Bytes out = bytes();
    const auto mark = [&out](unsigned id, std::uint64_t time) {
      out.u16(id).u32(time).u32(time / billion).u32(time % billion).u64(time).u32(0);
    };
    mark(17, chunk.samples.front().time_ns);
    for (const Sample& sample : chunk.samples)
      Packing{}.encode(recipe_, sample, out.u16(first_id + sample.type).u32(sample.time_ns));
    const std::size_t tail = recipe_.block_bytes - out.size();
    mark(18, chunk.samples.back().time_ns);
    append(fmt::format("cpu/{}", chunk.cpu), out.pad_to(recipe_.block_bytes - 4).u32(tail));
  }
};

std::string checksum_text(const Spec& spec) {
  if (spec.kind <= integer) return fmt::format("{}int{}_t", spec.kind == natural ? "u" : "", 8 * spec.size);
  if (spec.kind == real) return spec.size == 4 ? "float" : "double";
  if (spec.kind == string) return "string";
  if (spec.kind == array) return fmt::format("array {}", spec.size) + checksum_text(spec.parts.front());
  if (spec.kind == sequence) return fmt::format("sequence uint{}_t", 8 * spec.size) + checksum_text(spec.parts.front());
  std::string text = "struct";
  for (const Spec& part : spec.parts) text += part.name + checksum_text(part);
  return text;
}

class FacilityWriter final : public Writer {
 public:
  FacilityWriter(const std::filesystem::path& folder, const Recipe& recipe)
      : Writer{folder, recipe},
        alignment_{recipe.is_aligned ? recipe.word_bytes : 1},
        packing_{alignment_, alignment_} {
    std::string text = "<facility name=test>\n";
    auto checksum = static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>("test"), 4));
    for (const Spec& type : recipe.types) {
      text += fmt::format("<event name={} per_trace>{}</event>\n", type.name, xml_fields(type, true));
      for (const char byte : type.name + checksum_text(type).substr(6))
        checksum = get_crc_table()[(checksum ^ static_cast<unsigned char>(byte)) & 0xFFU] ^ (checksum >> 8U);
    }
    write_file(folder / "eventdefs/test.xml",
               "<facility name=test><event name=older/></facility>\n" + text + "</facility>\n");
    Bytes load = bytes().string("test").align(std::min(4U, alignment_)).u32(checksum).u32(1).u32(4);
    load.u32(recipe.word_bytes).u32(recipe.word_bytes).u32(recipe.word_bytes).u32(recipe.is_aligned ? alignment_ : 0);
    Bytes out = begin_block(0, 0);
    add_event(out, 0, 0, 0, load);
    write_file(folder / "control/facilities_0", end_block(out).data);
  }

  void add(const Chunk& chunk) override {
    Bytes out = begin_block(chunk.samples.front().time_ns, chunk.samples.back().time_ns);
    for (const Sample& sample : chunk.samples) {
      Bytes payload = bytes();
      packing_.encode(recipe_, sample, payload);
      add_event(out, sample.time_ns, 1, sample.type, payload);
    }
    append(fmt::format("cpu_{}", chunk.cpu), end_block(out));
  }

 private:
  [[nodiscard]] bool is_06() const { return recipe_.variant % 2 == 0; }
  [[nodiscard]] bool has_heartbeat() const { return recipe_.variant >= 2; }

  [[nodiscard]] Bytes begin_block(std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t frequency = is_06() ? 1'000'000 : billion;
    Bytes out = bytes();
    for (const std::uint64_t cycles : {begin, end})
      out.pad_to(out.size() + (is_06() ? 16 : 0)).u64(cycles).u64(frequency);
    out.u32(0).u32(recipe_.block_bytes).u32(magic).u32(1).u32(0).u32(recipe_.is_big_endian ? 4321 : 1234);
    out.u8(recipe_.word_bytes)
        .u8(0)
        .u8(is_06() ? 6 : 7)
        .u8(0)
        .u8(has_heartbeat() ? 1 : 0)
        .u8(recipe_.is_aligned ? alignment_ : 0);
    return out.number(1, is_06() ? 1 : 4).u64(frequency).u64(0).u64(0).u64(0).u64(0);
  }

  void add_event(Bytes& out, std::uint64_t time, unsigned facility_id, std::size_t id, const Bytes& payload) const {
    const bool says_size = time / 1000 % 8 != 1;
    out.align(alignment_)
        .number(time, has_heartbeat() ? 4 : 8)
        .u8(facility_id)
        .u8(id)
        .u16(says_size ? payload.size() : 0xFFFF)
        .align(alignment_)
        .raw(payload.data);
  }

  Bytes& end_block(Bytes& out) const {
    return out.set(is_06() ? 64 : 32, recipe_.block_bytes - out.size(), 4).pad_to(recipe_.block_bytes);
  }

  unsigned alignment_;
  Packing packing_;
};

std::string event_type(const Spec& spec) {
  if (spec.kind <= real)
    return fmt::format("{}({})", std::array{"uint", "int", "float"}[static_cast<std::size_t>(spec.kind)], spec.size);
  if (spec.kind == string) return "string()";
  if (spec.kind != structure)
    return fmt::format("{}({}, {})", spec.kind == array ? "array" : "sequence", spec.size,
                       event_type(spec.parts.front()));
  std::string text;
  for (const Spec& part : spec.parts)
    text += fmt::format("{}field({}, \"a field\", {})", text.empty() ? "" : ", ", part.name, event_type(part));
  return "struct(" + text + ")";
}

class PrototypeWriter final : public Writer {
 public:
  PrototypeWriter(const std::filesystem::path& folder, const Recipe& recipe) : Writer{folder, recipe} {
    std::string text;
    for (const Spec& type : recipe.types)
      text += fmt::format("event({}, \"an event\", {}); // A comment\n", type.name, event_type(type));
    write_file(folder / "default.event", text);
  }

  /// The counter ticks ten times in a microsecond.
  void add(const Chunk& chunk) override {
    const bool is_first = started_.insert(chunk.cpu).second;
    Bytes out = bytes();
    const auto mark = [&out](std::uint64_t time) -> Bytes& {
      return out.u32(time / billion).u32(time % billion / 1000).u32(time / 1000 * 10).u32(0);
    };
    mark(chunk.samples.front().time_ns).u32(chunk.samples.size() + (is_first ? 1 : 0));
    if (is_first)
      out.u32(1)
          .u32(0)
          .u32(0)
          .u32(magic)
          .u8(4)
          .u8(0)
          .u8(1)
          .u32(0x7F000001)
          .u8(recipe_.cpus)
          .u8(chunk.cpu)
          .u32(recipe_.block_bytes);
    for (const Sample& sample : chunk.samples)
      Packing{}.encode(recipe_, sample, out.u8(sample.type).u32(sample.time_ns / 1000 * 10));
    const std::size_t unused = recipe_.block_bytes - 20 - out.size();
    out.pad_to(recipe_.block_bytes - 20).u32(unused);
    append(fmt::format("trace{}", chunk.cpu), mark(chunk.samples.back().time_ns));
  }

 private:
  std::set<unsigned> started_;
};

}  // namespace

const Format version22{"version22", make<Version22Writer>, 1, true, "core.", 1};
const Format facility{"facility", make<FacilityWriter>, 4, true, "test.", 1};
const Format prototype{"prototype", make<PrototypeWriter>, 1, true, "default.", 999};

}  // namespace writers
