#include "tools/command/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/open.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Once set, a stream that fails has only failed again, whatever `errno` says by then.
bool has_reader_left = false;

bool is_standard_output(const fs::path& path) { return path.empty() || path == "-"; }

/// Follows links one at a time, and stops at one such as /proc/self/fd/1: it stands for an open file, not for a name.
struct Target {
  fs::path path;
  bool is_descriptor = false;

  explicit Target(const fs::path& given) : path{fs::absolute(given)} {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
      path = resolved(path.parent_path()) / path.filename();
      is_descriptor = is_at_or_below(path, "/proc") && path.parent_path().filename() == "fd";
      if (std::error_code absent; is_descriptor || !fs::is_symlink(path, absent)) return;
      path = path.parent_path() / fs::read_symlink(path);
    }
    throw Error{"cannot write " + given.string() + ": " + std::generic_category().message(ELOOP)};
  }

  [[nodiscard]] bool is_replaceable() const {
    std::error_code absent;
    return !is_descriptor && (!fs::exists(path, absent) || fs::is_regular_file(path, absent));
  }
};

void write_and_close(std::ofstream out, const fs::path& name, const std::function<void(std::ostream&)>& write) {
  flush(out, name);
  write(out);
  out.close();
  flush(out, name);
}

void write_csv_files(const Results& results, const TableOptions& options) {
  std::vector<const Table*> filled;
  std::vector<std::string> names;
  for (const Table& table : results.tables) {
    if (!table.needs.empty()) continue;
    filled.push_back(&table);
    names.push_back(table.name);
  }
  const bool is_folder =
      !is_standard_output(options.output) &&
      (fs::is_directory(options.output) || (options.tables.size() != 1 && Target{options.output}.is_replaceable()));
  if (is_folder) {
    fs::create_directories(options.output);
    for (const Table* table : filled)
      write_file(fs::path{options.output} / (table->name + ".csv"),
                 [table](std::ostream& out) { write_csv(out, *table); });
  } else if (filled.size() == 1) {
    write_file(options.output,
               [&](std::ostream& out) { write_csv(out, *filled.front(), is_terminal(options.output)); });
  } else {
    throw UsageError{
        fmt::format("CSV holds one table: pick it with --table, or write a file for each with -o DIR. There are: {}",
                    fmt::join(names, ", "))};
  }
}

}  // namespace

void flush(std::ostream& out, const std::string& name) {
  if (out.flush()) return;
  if (errno == EPIPE || (has_reader_left && &out == &std::cout)) throw ReaderLeft{};
  throw OutputError{"cannot write " + name + ": " + std::generic_category().message(errno)};
}

void ignoring_closed_pipe(const std::function<void()>& write) {
  try {
    write();
  } catch (const ReaderLeft&) {
    has_reader_left = true;
  }
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (is_standard_output(path) || Target{path}.path == resolved("/proc/self/fd") / "1") {
    write(std::cout);
    flush(std::cout, "standard output");
    return;
  }
  const Target target{path};
  if (!target.is_replaceable()) {
    write_and_close(std::ofstream{path, std::ios::binary | std::ios::app}, path, write);
    return;
  }
  const bool exists = fs::exists(target.path);
  const TemporaryPath draft = TemporaryPath::beside(target.path);
  std::ofstream out;
  {
    const auto lock = TemporaryPath::lock_to_create();
    out.open(draft.path(), std::ios::binary);
    flush(out, path);
  }
  if (exists) fs::permissions(draft.path(), fs::status(target.path).permissions());
  write_and_close(std::move(out), path, write);
  fs::rename(draft.path(), target.path);
}

bool is_terminal(const fs::path& path) {
  if (is_standard_output(path)) return ::isatty(STDOUT_FILENO) != 0;
  if (std::error_code absent; !fs::is_character_file(path, absent)) return false;
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool answer = ::isatty(descriptor) != 0;
  ::close(descriptor);
  return answer;
}

void refuse_output_over(const std::vector<std::string>& inputs, const fs::path& path) {
  std::error_code absent;
  if (is_standard_output(path) || !fs::is_regular_file(path, absent)) return;
  for (const std::string& input : inputs) {
    if (fs::equivalent(input == "-" ? "/dev/stdin" : input, path, absent))
      throw UsageError{fmt::format("{} is an input of this command; write somewhere else", path.string())};
  }
  if (belongs_to_trace(resolved(path)))
    throw UsageError{
        fmt::format("{} is a trace, or among the files of the trace around it; write somewhere else", path.string())};
}

void refuse_output_in(const TraceSet& traces, const fs::path& path) {
  if (is_standard_output(path)) return;
  const fs::path real = resolved(path);
  for (const Trace& trace : traces.traces()) {
    std::vector<fs::path> own{trace.path};
    for (const auto& [temporary, archive] : trace.aliases) own.emplace_back(archive);
    for (const Tracefile& tracefile : trace.tracefiles) {
      for (const fs::path& file : tracefile.files) {
        const fs::path place = fs::is_directory(trace.path) ? file.parent_path() : file;
        if (place != own.back()) own.push_back(place);
      }
    }
    if (std::ranges::any_of(own, [&real](const fs::path& above) { return is_at_or_below(real, resolved(above)); })) {
      throw UsageError{fmt::format("{} lies among the files of the trace {}; write it somewhere else", path.string(),
                                   trace.path.string())};
    }
  }
}

TextStyle shorten(Results& results) {
  if (results.find("sched_worst") != nullptr) {
    constexpr std::array<std::string_view, 4> background{"cpu_by_cpu", "irqs", "io_by_thread", "events_by_name"};
    for (Table& table : results.tables) {
      if (std::ranges::count(background, table.name) != 0) table.prominence = Prominence::detail;
    }
  }
  const auto shown = std::ranges::count_if(results.tables, [](const Table& table) {
    return table.needs.empty() && table.prominence == Prominence::summary;
  });
  constexpr std::ptrdiff_t most_long_tables = 5;
  return {shown <= most_long_tables ? 5U : 3U, Prominence::summary};
}

void show(Results results, const TableOptions& options, TextStyle style) {
  if (!options.tables.empty()) {
    std::deque<Table> chosen;
    for (const std::string& name : options.tables) {
      if (std::ranges::find(chosen, name, &Table::name) == chosen.end()) chosen.push_back(results.at(name));
    }
    results.tables = std::move(chosen);
    results.findings.clear();
    style.least_prominent = Prominence::data;
    if (style.top != 0) style.top = TextStyle{}.top;
  }
  if (options.top) style.least_prominent = std::max(style.least_prominent, Prominence::detail);
  style.top = options.top.value_or(style.top);
  style.histograms = options.histograms;
  ignoring_closed_pipe([&] {
    if (options.format == "csv") {
      for (const std::string& note : results.notes) say(note);
      write_csv_files(results, options);
      return;
    }
    write_file(options.output, [&](std::ostream& out) {
      options.format == "json" ? write_json(out, results) : write_text(out, results, style);
    });
  });
  // The command is about to end, and freeing a million rows one by one would add 8% to its time.
  static auto* const never_freed = new Results;
  *never_freed = std::move(results);
}

Exit report_gaps(const Results& results, bool losses_too) {
  for (const Gap& gap : results.gaps) {
    if (gap.damaged() || losses_too) say(describe(gap, results.counts_ticks));
  }
  return results.damaged() ? Exit::damaged : Exit::done;
}

void Remarks::say_once(std::string key, std::string_view message) {
  constexpr std::size_t most_remembered = 10'000;
  if (said_.size() == most_remembered) said_.clear();
  if (said_.insert(std::move(key)).second) say(message);
}

Exit Remarks::add_gaps(const Results& results) {
  for (const Gap& gap : results.gaps) {
    // Each interval that a gap reaches into has its own beginning for it.
    say_once(fmt::format("{} {} {} {} {}", gap.file, gap.offset_bytes, gap.end.count(), gap.cpu.value_or(0), gap.cause),
             describe(gap, results.counts_ticks));
  }
  return results.damaged() ? Exit::damaged : Exit::done;
}

ProgressBar::ProgressBar()
    : next_{::isatty(STDERR_FILENO) != 0 ? std::chrono::steady_clock::now() + 400ms : decltype(next_)::max()} {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::cerr << "\r\033[K";
}

void ProgressBar::operator()(double fraction) {
  constexpr int width = 40;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + 100ms;
  is_drawn_ = true;
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * width);
  // Not through std::cerr, which would flush standard output while another thread writes to it.
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%", std::string(filled, '#'), width, 100 * fraction);
}

}  // namespace tracebraid::tools
