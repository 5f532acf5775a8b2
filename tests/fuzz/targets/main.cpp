#include <algorithm>
#include <cstdlib>
#include <tracebraid/tracebraid.hpp>

#include "readers/common/temporary.hpp"
#include "readers/ctf/packet.hpp"
#include "readers/ftrace/event_format.hpp"
#include "readers/ftrace/printk.hpp"
#include "readers/ltt/definitions.hpp"
#include "tests/fuzz/bundle.hpp"
#include "tests/writers/random_trace.hpp"
#include "tools/shared/fields/text_fields.hpp"
#include "tools/shared/request/times.hpp"

// All fuzzers are this one program. FUZZ_TARGET names the parser, or else a format whose whole traces are the input.
namespace tracebraid {
namespace {

namespace fs = std::filesystem;

/// Refusing the input is as good as reading it.
template <class Action>
void attempt(const Action& action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

const fs::path& scratch() {
  static const TemporaryFolder folder;
  return folder.path();
}

const TraceSet& small_trace() {
  static const TraceSet traces = [] {
    writers::RandomTrace{writers::ctf, 3}.write(writers::ctf, scratch());
    return open({scratch()});
  }();
  return traces;
}

/// Reads every field and the stack of every event. What decoding accepted must never fail here.
class Reader final : public Hook {
 public:
  explicit Reader(OrderedSetup& setup) : stacks_{setup.traces()} {
    setup.subscribe("*").call([this](const Event& event) {
      std::string text;
      tools::Appender out{text};
      tools::TextFields fields{out};
      event.visit(Scope::block, fields);
      event.visit(fields);
      static_cast<void>(event.payload_bytes());
      static_cast<void>(stacks_.frames(stacks_.of(event)));
    });
  }
  void finish(Results& /*results*/) override {}

 private:
  Stacks stacks_;
};

void read_bundle(std::string_view bundle) {
  const fs::path folder = scratch() / "trace";
  fs::remove_all(folder);
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '/' || letter == '.' || letter == '-';
  };
  for (auto mark = bundle.find(file_mark); mark != std::string_view::npos; mark = bundle.find(file_mark)) {
    bundle.remove_prefix(mark + file_mark.size());
    const std::string_view file = bundle.substr(0, bundle.find(file_mark));
    const std::string_view name = file.substr(0, file.find('\n'));
    if (name.size() == file.size() || name.starts_with('/') || name.find("..") != std::string_view::npos ||
        !std::ranges::all_of(name, is_safe))
      continue;
    try {
      writers::write_file(folder / name, file.substr(name.size() + 1));
    } catch (const std::runtime_error&) {
      return;
    }
  }
  TraceSet traces;
  attempt([&] { traces = open({folder}); });
  Registry registry = builtin_hooks();
  registry.add_ordered<Reader>("reader", "");
  auto hooks = default_hooks(traces);
  hooks.emplace_back("reader");
  run(traces, registry, {.hooks = hooks, .threads = 1});
  Cursor cursor{traces};
  cursor.advance(-3, From::end);
}

void parse_definitions(const std::string& text) {
  const auto lay_out = [](const ltt::Facility& facility) {
    for (const auto& event : facility.events) settled(ltt::payload_of(event, facility.dialect, {.padding = {4}}));
  };
  for (const auto dialect : {ltt::Dialect::version22, ltt::Dialect::facility})
    attempt([&] { std::ranges::for_each(ltt::parse_xml_definitions(text, dialect), lay_out); });
  attempt([&] { lay_out(ltt::parse_event_definitions(text, "default")); });
}

void parse_formats(const std::string& text) {
  attempt([&] { settled(ltt::parse_marker_format(text, {.padding = {}})); });
  attempt([&] { static_cast<void>(ftrace::EventFormat::parse(text).to_type(ByteOrder::little, 8)); });
  ftrace::parse_printk_formats(text);
  ftrace::format_printk(text, text, ByteOrder::big, 4);
}

void fuzz(std::string_view target, const std::string& input) {
  if (target == "tsdl" || target == "fragments") {
    attempt([&] {
      auto metadata = ctf::parse_metadata(input);
      std::vector<EventType> types;
      const ctf::PacketDecoder decoder{metadata, types};
    });
  } else if (target == "definitions") {
    parse_definitions(input);
  } else if (target == "formats") {
    parse_formats(input);
  } else if (target == "times") {
    attempt([&] { tools::parse_time(input, small_trace(), input.size() % 2 == 0); });
  } else if (target == "filter") {
    Pass pass{.threads = 1};
    add_filter(pass, input);
    attempt([&] { run(small_trace(), builtin_hooks(), pass); });
  } else {
    read_bundle(input);
  }
}

}  // namespace
}  // namespace tracebraid

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("FUZZ_TARGET");
  tracebraid::fuzz(target != nullptr ? target : "", {data, data + size});
  return 0;
}
