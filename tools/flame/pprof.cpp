#include <absl/container/flat_hash_map.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <memory>
#include <ostream>
#include <protozero/pbf_writer.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/flame/writers.hpp"

namespace tracebraid::tools {
namespace pprof {
namespace {

using Message = protozero::pbf_writer;
using Number = protozero::pbf_tag_type;

// The fields of pprof's profile.proto.
namespace profile {
constexpr Number sample_type = 1, sample = 2, mapping = 3, location = 4, function = 5, string_table = 6, comment = 13;
}
namespace value_type {
constexpr Number type = 1, unit = 2;
}
namespace sample {
constexpr Number location_id = 1, value = 2, label = 3;
}
namespace label {
constexpr Number key = 1, str = 2;
}
namespace mapping {
constexpr Number id = 1, filename = 5, has_functions = 7;
}
namespace location {
constexpr Number id = 1, mapping_id = 2, line = 4;
}
namespace line {
constexpr Number function_id = 1;
}
namespace function {
constexpr Number id = 1, name = 2, filename = 4;
}

/// Each function has one location, with the same id.
class Writer {
 public:
  Writer() { index_of(""); }

  void add_sample_type(std::string_view type, std::string_view unit) {
    Message message{all_, profile::sample_type};
    message.add_int64(value_type::type, index_of(type));
    message.add_int64(value_type::unit, index_of(unit));
  }

  void add_comment(std::string_view text) { all_.add_int64(profile::comment, index_of(text)); }

  void add_profile(const Profile& one, bool is_base) {
    // pprof takes the first mapping for the main program, and the heaviest stack is the best sign of that.
    const auto heaviest = std::ranges::max_element(one.stacks, {}, &Profile::Stack::weight);
    if (heaviest != one.stacks.end()) {
      const auto own =
          std::ranges::find_if(heaviest->functions, [&one](auto at) { return one.functions[at].is_named; });
      if (own != heaviest->functions.end()) mapping_of(one.functions[*own].module);
    }
    const std::uint64_t first_id = next_id_;
    for (const Profile::Function& each : one.functions) add_function(each);
    for (const Profile::Stack& stack : one.stacks) add_sample(stack, first_id, is_base);
  }

  std::string finish() && {
    for (const std::string_view text : strings_) all_.add_string(profile::string_table, valid_utf8(text));
    return std::move(bytes_);
  }

 private:
  std::int64_t index_of(std::string_view text) {
    const auto [known, is_new] = indexes_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return known->second;
  }

  std::uint64_t mapping_of(std::string_view module) {
    const auto [known, is_new] = mappings_.try_emplace(module, mappings_.size() + 1);
    if (is_new) {
      Message message{all_, profile::mapping};
      message.add_uint64(mapping::id, known->second);
      message.add_int64(mapping::filename, index_of(module));
      // So pprof looks for no binary.
      message.add_bool(mapping::has_functions, true);
    }
    return known->second;
  }

  void add_function(const Profile::Function& one) {
    const std::uint64_t id = next_id_++;
    const std::uint64_t mapping_id = mapping_of(one.module);
    {
      Message message{all_, profile::function};
      message.add_uint64(function::id, id);
      message.add_int64(function::name, index_of(one.name));
      message.add_int64(function::filename, index_of(one.file));
    }
    Message message{all_, profile::location};
    message.add_uint64(location::id, id);
    message.add_uint64(location::mapping_id, mapping_id);
    Message{message, location::line}.add_uint64(line::function_id, id);
  }

  void add_sample(const Profile::Stack& stack, std::uint64_t first_id, bool is_base) {
    std::vector<std::uint64_t> ids;
    for (const std::uint32_t place : stack.functions) ids.push_back(first_id + place);
    // An int64 is written as its two's complement.
    const std::array values{is_base ? -stack.count : stack.count, is_base ? -stack.weight : stack.weight};
    Message message{all_, profile::sample};
    message.add_packed_uint64(sample::location_id, ids.rbegin(), ids.rend());
    message.add_packed_uint64(sample::value, values.begin(), values.end());
    add_label(message, "comm", stack.comm);
    if (is_base) add_label(message, "pprof::base", "true");
  }

  void add_label(Message& parent, std::string_view key, std::string_view text) {
    Message message{parent, sample::label};
    message.add_int64(label::key, index_of(key));
    message.add_int64(label::str, index_of(text));
  }

  std::string bytes_;
  Message all_{bytes_};
  std::uint64_t next_id_ = 1;
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, std::int64_t> indexes_;
  absl::flat_hash_map<std::string_view, std::uint64_t> mappings_;
};

void write_gzipped(std::ostream& out, std::string bytes) {
  if (bytes.size() > INT32_MAX) throw Error{"the profile is too large for pprof's format; choose a range or a thread"};
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(bytes.data());
  stream->avail_in = static_cast<std::uint32_t>(bytes.size());
  std::vector<std::uint8_t> chunk(1U << 16U);
  do {
    stream->next_out = chunk.data();
    stream->avail_out = static_cast<std::uint32_t>(chunk.size());
    if (isal_deflate(stream.get()) != COMP_OK) throw Error{"cannot compress the profile"};
    out.write(reinterpret_cast<const char*>(chunk.data()), stream->next_out - chunk.data());
  } while (stream->internal_state.state != ZSTATE_END);
}

}  // namespace
}  // namespace pprof

void write_pprof(std::ostream& out, std::span<const Profile> profiles, std::span<const std::string> notes) {
  pprof::Writer writer;
  const Profile& last = profiles.back();
  writer.add_sample_type("samples", "count");
  writer.add_sample_type(last.event, last.is_time() ? "nanoseconds" : "count");
  for (const std::string& note : notes) writer.add_comment(note);
  for (const Profile& profile : profiles) writer.add_profile(profile, &profile != &last);
  pprof::write_gzipped(out, std::move(writer).finish());
}

}  // namespace tracebraid::tools
