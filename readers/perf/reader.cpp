#include "readers/perf/reader.hpp"

#include <algorithm>

#include "readers/common/folder.hpp"
#include "readers/perf/scanner.hpp"
#include "readers/perf/stacks.hpp"

namespace tracebraid::perf {
namespace {

namespace fs = std::filesystem;

bool recognises_file(const fs::path& file) {
  const std::string start = first_bytes(file, 8);
  return start == "PERFILE2" || start == "2ELIFREP" || start == "PERFFILE";
}

/// With `--threads` or `--kcore`, perf makes a folder, in which the file with the header is named "data".
bool recognises_folder(const fs::path& folder) {
  return recognises_file(folder / "data") && (is_file(folder / "data.0") || is_file(folder / "kcore_dir/kallsyms"));
}

/// The files into which perf's threads wrote, beside the one with the header.
std::vector<fs::path> thread_files(const fs::path& header_file, Trace& trace) {
  const fs::path folder = header_file.has_parent_path() ? header_file.parent_path() : ".";
  std::vector<fs::path> files = list_folder(folder).files;
  std::erase_if(files, [](const fs::path& file) {
    const std::string name = file.filename();
    return !name.starts_with("data.") || name.size() == 5 ||
           name.find_first_not_of("0123456789", 5) != std::string::npos;
  });
  for (std::size_t number = 0; number < std::max<std::size_t>(files.size(), 1); ++number) {
    const fs::path file = folder / ("data." + std::to_string(number));
    if (!is_file(file))
      trace.damage.push_back(damage_to(file, 0, "this part of a recording made with --threads is missing"));
  }
  return files;
}

void add_notes(const Recording& recording, Trace& trace) {
  if (recording.overwrites()) {
    trace.notes.emplace_back(
        "perf kept only the newest samples of each CPU, so what ran on a CPU before its first sample is unknown. "
        "Record "
        "without --overwrite, or with a larger buffer (-m), to keep more.");
  }
  if (std::ranges::count(recording.attributes, Attribute::off_cpu_name, &Attribute::name) != 0) {
    trace.notes.emplace_back(
        "The totals that perf record --off-cpu adds at the end have no time, and are shown at that of the last sample. "
        "Record sched:sched_switch to see when each thread was off its CPU.");
  }
  // A profile is expected to be partial.
  if (std::ranges::none_of(recording.attributes, &Attribute::is_tracepoint)) return;
  if (trace.coverage.some_threads) {
    trace.notes.emplace_back(
        "perf followed only some threads, so what other threads did, and most wake-ups, are unknown. Record with perf "
        "record -a to see all of them.");
  }
  if (trace.coverage.some_cpus) {
    trace.notes.emplace_back(
        "perf recorded only some CPUs, so what threads did on the others is unknown. Record with perf record -a, "
        "without -C, to see all of them.");
  }
  if (trace.coverage.sampled) {
    trace.notes.emplace_back(
        "perf kept only a sample of each tracepoint's events, so nothing between two events can be measured. Record "
        "without -F and -c to keep them all.");
  }
}

void describe(const Recording& recording, const fs::path& header_file, Trace& trace) {
  trace.environment.assign(recording.properties.begin(), recording.properties.end());
  trace.environment.emplace_back("tracer_name", "perf");
  trace.host = trace.property("hostname");
  trace.architecture = trace.property("architecture");
  trace.programs_are_32_bit = recording.tracing_data && recording.tracing_data->has_32_bit_programs();
  const bool has_times =
      std::ranges::any_of(recording.attributes, [](const Attribute& one) { return one.time_offset != 0; });
  trace.clock = {.name = "perf", .exists = has_times, .identity = fs::canonical(header_file)};
  trace.coverage = recording.coverage();
  add_notes(recording, trace);
}

Trace open(const fs::path& path, const OpenOptions& options) {
  const File file{fs::is_directory(path) ? path / "data" : path};
  if (file.read(0, 8) == "PERFFILE") throw Error{"perf.data version 1 is not supported; we read version 2"};
  Recording recording{file};
  Trace trace;
  trace.path = path;
  trace.format = "perf.data";
  // A perf that was killed has not yet marked its header.
  const bool has_parts = recording.is_part_of_folder || is_file(path / "data.0");
  auto [index, threads, mappings] =
      scan(file, has_parts ? thread_files(file.path(), trace) : std::vector<fs::path>{}, recording, trace);
  if (recording.attributes.empty()) throw Error{"it describes no events: the recording ends before they were written"};
  if (!recording.damage.empty())
    trace.damage.emplace_back(damage_to(file.path(), recording.data_end, recording.damage)).spares_events = true;
  describe(recording, file.path(), trace);
  if (const fs::path copy = path / "kcore_dir/kallsyms"; is_file(copy))
    recording.read_symbols = [copy] { return read_metadata_file(copy); };
  const auto decoder =
      std::make_shared<const SampleDecoder>(std::move(recording), std::move(index), std::move(threads), trace.types);
  trace.decoder = decoder;
  add_stacks(decoder, std::move(mappings), options, trace);
  return trace;
}

}  // namespace

constexpr Reader reader{"perf.data", Reader::Shape::file, recognises_file, open_each<open>};
constexpr Reader folder_reader{"the folders of perf record --threads", Reader::Shape::tree, recognises_folder,
                               open_each<open>};

}  // namespace tracebraid::perf
