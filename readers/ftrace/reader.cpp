#include "readers/ftrace/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "readers/folder.hpp"
#include "readers/ftrace/pages.hpp"

namespace tracebraid::ftrace {
namespace {

namespace fs = std::filesystem;

bool recognises(const fs::path& file) { return first_bytes(file, tracing_magic.size()) == tracing_magic; }

void describe(Trace& trace, const FileHeader& header) {
  trace.format = "trace.dat " + header.data.version;
  trace.clock = {.name = header.clock, .from_epoch = header.has_date, .identity = fs::canonical(trace.path)};
  std::string system;
  std::string release;
  std::istringstream{header.uname} >> system >> trace.host >> release >> trace.architecture;
  trace.environment = {{"kernel_release", release},
                       {"tracer_name", "ftrace"},
                       {"recorder_version", header.recorder_version},
                       {"long_bytes", std::to_string(header.data.long_bytes)}};
  trace.thread_names = header.data.command_lines;
}

Trace open(const fs::path& path, const OpenOptions& /*options*/) {
  const File file{path};
  const FileHeader header{file};
  Trace trace;
  trace.path = path;
  describe(trace, header);
  const auto decoder = std::make_shared<const PageDecoder>(header, trace.types);
  std::uint64_t claimed_bytes = 0;
  for (std::size_t place = 0; place < header.cpus.size(); ++place) {
    const CpuData& cpu = header.cpus[place];
    // Many CPUs that claim the same bytes would turn a small file into endless work.
    claimed_bytes += std::min(cpu.size_bytes, file.size() - std::min(file.size(), cpu.offset_bytes));
    if (claimed_bytes > 2 * file.size()) throw Error{"the events of different CPUs overlap in the file"};
    Tracefile& tracefile = trace.tracefiles.emplace_back();
    tracefile.name = fmt::format("{}{}cpu{}", cpu.instance, cpu.instance.empty() ? "" : "/", cpu.cpu);
    tracefile.channel = cpu.instance;
    tracefile.cpu = cpu.cpu;
    tracefile.files = {path};
    decoder->index(file, place, tracefile);
  }
  std::ranges::stable_sort(trace.tracefiles, {}, &Tracefile::cpu);
  trace.decoder = decoder;
  return trace;
}

}  // namespace

constexpr Reader reader{"ftrace's trace.dat, versions 6 and 7", Reader::Shape::file, recognises, open_each<open>};

}  // namespace tracebraid::ftrace
