#include "readers/ftrace/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "readers/common/folder.hpp"
#include "readers/common/kernel_symbols.hpp"
#include "readers/ftrace/missing_events.hpp"
#include "readers/ftrace/pages.hpp"
#include "readers/ftrace/stacks.hpp"

namespace tracebraid::ftrace {
namespace {

namespace fs = std::filesystem;

bool recognises(const fs::path& file) { return first_bytes(file, tracing_magic.size()) == tracing_magic; }

void describe(Trace& trace, const FileHeader& header) {
  trace.format = "trace.dat " + header.data.version;
  trace.clock = {.name = header.clock,
                 .from_epoch = header.has_date,
                 .counts_ticks = header.times_are_ticks,
                 .identity = header.clock_owner ? fmt::format("trace-cmd {:#x}", *header.clock_owner)
                                                : fs::canonical(trace.path).string()};
  std::string system;
  std::string release;
  std::istringstream{header.uname} >> system >> trace.host >> release >> trace.architecture;
  trace.environment = {{"kernel_release", release},
                       {"tracer_name", "ftrace"},
                       {"recorder_version", header.recorder_version},
                       {"long_bytes", std::to_string(header.data.long_bytes)}};
  trace.thread_names = header.data.command_lines;
  trace.programs_are_32_bit = header.data.has_32_bit_programs();
  if (header.read_symbols) trace.symbols = kernel_symbols(header.read_symbols);
}

Trace open(const fs::path& path, const OpenOptions& options) {
  const File file{path};
  const FileHeader header{file, options.clock_frequency_hz};
  Trace trace;
  trace.path = path;
  describe(trace, header);
  if (!header.lost_table.empty()) {
    const std::string cause = header.lost_table + "; the CPUs were told apart by their order in the file";
    trace.damage.emplace_back(damage_to(path, file.size(), cause)).spares_events = true;
  }
  std::uint64_t claimed_bytes = 0;
  for (const CpuData& cpu : header.cpus) {
    // Many CPUs that claim the same bytes would turn a small file into endless work.
    claimed_bytes += std::min(cpu.size_bytes, file.size() - std::min(file.size(), cpu.offset_bytes));
    if (claimed_bytes > 2 * file.size()) throw Error{"the events of different CPUs overlap in the file"};
    Tracefile& tracefile = trace.tracefiles.emplace_back();
    tracefile.name = fmt::format("{}{}cpu{}", cpu.instance, cpu.instance.empty() ? "" : "/", cpu.cpu);
    tracefile.channel = cpu.instance;
    tracefile.cpu = cpu.cpu;
    tracefile.files = {path};
  }
  trace.decoder = std::make_shared<const PageDecoder>(file, header, trace);
  report_missing_events(header, trace);
  add_stacks(options, trace);
  std::ranges::stable_sort(trace.tracefiles, {}, &Tracefile::cpu);
  return trace;
}

}  // namespace

constexpr Reader reader{"ftrace's trace.dat, versions 6 and 7", Reader::Shape::file, recognises, open_each<open>};

}  // namespace tracebraid::ftrace
