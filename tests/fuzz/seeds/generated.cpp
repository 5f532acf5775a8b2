#include <fmt/core.h>

#include <set>
#include <sstream>
#include <tracebraid/tracebraid.hpp>

#include "tests/fuzz/bundle.hpp"
#include "tests/histories/cases.hpp"
#include "tests/writers/random_perfetto.hpp"
#include "tests/writers/random_text.hpp"
#include "tests/writers/random_trace.hpp"

namespace {

namespace fs = std::filesystem;

/// Whether `perf record -o -` or a tracer's text could be these bytes.
bool suits_pipe(std::string_view format, std::string_view bytes) {
  return format == "text" || (format == "perf" && (bytes[8] == 16 || bytes[15] == 16));
}

/// The trace in the scratch folder seeds its format's fuzzer, and the files that describe it that of their language.
void write_seed(const fs::path& root, std::string_view format, const std::string& number) {
  const std::string name = fmt::format("{}-{}", format, number);
  // In a fixed order, so that the seeds are the same on each file system.
  const std::set<fs::path> files{fs::recursive_directory_iterator{root / "scratch"}, {}};
  std::string bundle;
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(file)) continue;
    const std::string bytes = writers::read_file(file);
    bundle += fmt::format("{}{}\n{}", file_mark, file.lexically_relative(root / "scratch").string(), bytes);
    if (file.filename() == "metadata") writers::write_file(root / "metadata" / name, bytes);
    if (file.extension() == ".xml" || file.extension() == ".event")
      writers::write_file(root / "definitions" / name, bytes);
    if (suits_pipe(format, bytes)) writers::write_file(root / "pipe" / name, bytes);
  }
  writers::write_file(root / format / number, bundle);
  fs::remove_all(root / "scratch");
}

void write_format_seeds(const writers::Format& format, const fs::path& root) {
  for (std::uint64_t seed = 0, count = 0; count < 12; ++seed) {
    writers::RandomTrace trace{format, seed};
    if (trace.recipe.types.size() > 4 || trace.chunks.size() > 4) continue;
    trace.recipe.block_bytes = 512;
    trace.recipe.variant = static_cast<unsigned>(count % format.variants);
    fs::remove_all(root / "scratch");
    try {
      trace.write(format, root / "scratch");
    } catch (const std::length_error&) {
      continue;
    }
    write_seed(root, format.name, std::to_string(count++));
  }
}

void write_special_seeds(const fs::path& root) {
  for (unsigned style = 0; style < writers::RandomText::style_count; ++style) {
    writers::write_file(root / "scratch/trace", writers::RandomText{writers::RandomText::Style(style), style, 12}.text);
    write_seed(root, "text", std::to_string(style));
  }
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    writers::write_file(root / "scratch/trace.pftrace", writers::RandomPerfetto{seed, 12}.bytes);
    write_seed(root, "perfetto", fmt::format("tracks-{}", seed));
    writers::RandomTrace::crowded_block(seed, 600).write(writers::ctf, root / "scratch");
    write_seed(root, "ctf", fmt::format("crowded-{}", seed));
  }
}

void write_kernel_seeds(const fs::path& root) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const histories::Recording recording = histories::random_recording(seed, 40);
    recording.write(root / "scratch");
    const std::string_view format = recording.tracer == histories::Tracer::perf ? "perf" : "ftrace";
    write_seed(root, recording.is_lttng() ? "ctf" : format, fmt::format("kernel-{}", seed));
  }
}

void write_result_seeds(const fs::path& root) {
  histories::random_recording(0, 200).write(root / "scratch");
  const tracebraid::TraceSet traces = tracebraid::open({root / "scratch"});
  for (const std::string hook : {"counts", "sched", "io", "span-causes"}) {
    tracebraid::Pass pass{.hooks = {hook}};
    if (hook == "span-causes")
      pass.options = {{"span-causes.from", "syscall_entry_read"}, {"span-causes.to", "syscall_exit_read"}};
    std::ostringstream json;
    write_json(json, run(traces, tracebraid::builtin_hooks(), pass));
    writers::write_file(root / "results" / hook, json.str());
  }
  fs::remove_all(root / "scratch");
}

}  // namespace

/// Writes the seeds that are made of random traces, in a folder for each fuzzer.
int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"usage: fuzz_seeds FOLDER"};
  const fs::path root = argv[1];
  for (const writers::Format* format : writers::formats()) write_format_seeds(*format, root);
  write_special_seeds(root);
  write_kernel_seeds(root);
  write_result_seeds(root);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
