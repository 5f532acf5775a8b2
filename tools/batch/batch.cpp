#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <tracebraid/combine.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/pass.hpp>
#include <tracebraid/text.hpp>

#include "tools/batch/cluster.hpp"
#include "tools/batch/job.hpp"
#include "tools/batch/outliers.hpp"
#include "tools/batch/trace_list.hpp"
#include "tools/command/output.hpp"
#include "tools/shared/request/times.hpp"

namespace tracebraid::tools {
namespace {

namespace fs = std::filesystem;

struct BatchOptions : PassOptions, TableOptions {
  std::string list;
  std::string scheduler;
  /// Only for a worker of a cluster: the job's digest, and the time zone of whoever started the batch.
  std::string worker_digest, worker_zone;
};

class Batch {
 public:
  /// Checks the request, and changes no file.
  explicit Batch(const BatchOptions& options)
      : options_{&options}, folder_{resolved(options.output)}, job_{options, options.worker_digest} {
    for (const std::string& name : options.tables) {
      if (name != "traces")
        throw UsageError{
            fmt::format("--table {}: batch shows only the table traces; the others are in combined.json", name)};
    }
    if (fs::exists(folder_) && !fs::is_directory(folder_)) throw UsageError{options.output + " is not a folder"};
    for (const char* name : {"traces.csv", "combined.json"}) refuse_output_over({options.list}, folder_ / name);
    for (const fs::path& trace : traces_of(options.inputs, options.list)) {
      if (is_at_or_below(folder_, trace)) {
        throw UsageError{fmt::format("{} lies among the files of the trace {}; write it somewhere else", options.output,
                                     trace.string())};
      }
      slots_.emplace_back(folder_, trace);
    }
  }

  void run_as_worker() const {
    // A worker that was given up for dead may have finished after all.
    for (const ResultSlot& slot : slots_) {
      if (!job_.is_done(slot)) static_cast<void>(job_.run_on(slot, 1));
    }
  }

  Exit run_all() {
    std::vector<const ResultSlot*> stale;
    std::vector<const ResultSlot*> done;
    for (const ResultSlot& slot : slots_) (job_.is_done(slot) ? done : stale).push_back(&slot);
    // Earlier results are at stake, and nothing has shown yet that the request is sound.
    if (done.empty() && fs::exists(folder_ / "results")) job_.try_out(stale);

    make_folders();
    fs::remove(folder_ / "combined.json");
    fs::remove(folder_ / "traces.csv");
    for (const ResultSlot* slot : stale) slot->clear();
    read_count_ = stale.size();
    options_->scheduler.empty() ? run_here() : run_remotely(stale, done);
    return report();
  }

 private:
  /// Whoever may write to the batch's folder may write below it too: workers can be another user.
  void make_folders() const {
    for (const char* name : {"results", "state"}) {
      fs::create_directories(folder_ / name);
      std::error_code not_ours;
      fs::permissions(folder_ / name, fs::status(folder_).permissions(), not_ours);
    }
  }

  /// A result that has been spoilt since it was written is made again.
  std::optional<Results> results_of(const ResultSlot& slot, unsigned threads) {
    try {
      if (fs::exists(slot.result())) return read_json(slot.result());
    } catch (const Error& error) {
      say(error.what());
      ++read_count_;
    }
    return job_.run_on(slot, threads);
  }

  void run_here() {
    Combiner combiner;
    std::mutex mutex;
    std::size_t done = 0;
    std::size_t added = 0;
    ProgressBar bar;
    std::atomic<std::size_t> unstarted = slots_.size();
    const auto take = [&](std::size_t index) {
      // With many traces, one thread each does least work; the last few get help from the threads that are free.
      auto results = results_of(slots_[index], --unstarted >= default_threads() ? 1 : 0);
      const std::scoped_lock lock{mutex};
      bar(static_cast<double>(++done) / static_cast<double>(slots_.size()));
      if (!results || !disagreement_.empty()) return;
      try {
        combiner.add(std::move(*results));
        ++added;
      } catch (const Error& error) {
        disagreement_ = fmt::format("there is no combined.json: {} cannot be added to the other traces: {}",
                                    slots_[index].trace().string(), error.what());
      }
    };
    tbb::task_arena{static_cast<int>(options_->threads == 0 ? default_threads() : options_->threads)}.execute(
        [&] { tbb::parallel_for(std::size_t{0}, slots_.size(), take, tbb::simple_partitioner{}); });
    if (added != 0 && disagreement_.empty())
      write_file(folder_ / "combined.json", [&combiner](std::ostream& out) { write_json(out, combiner.finish()); });
  }

  void run_remotely(std::span<const ResultSlot* const> stale, std::span<const ResultSlot* const> done) const {
    auto arguments = pass_words(*options_);
    arguments.insert(arguments.end(),
                     {"--output=" + folder_.string(), "--worker=" + job_.digest(), "--worker-zone=" + local_zone()});
    run_on_cluster(options_->scheduler, arguments, stale, done, folder_ / "combined.json");
  }

  void show_traces(const std::vector<Outcome>& outcomes, std::size_t failed) const {
    Results results;
    Table& table = results.tables.emplace_back(trace_table(slots_, outcomes));
    write_file(folder_ / "traces.csv", [&table](std::ostream& out) { write_csv(out, table); });
    TableOptions shown = *options_;
    shown.output.clear();
    if (shown.format == "text") {
      for (const ColumnInfo& column : std::vector{table.columns}) {
        const bool is_of_a_hook = column.name.find('.') != std::string::npos && !column.name.starts_with("summary.");
        if (column.name == "result" || is_of_a_hook) table.remove_column(column.name);
      }
      results.findings.push_back(fmt::format(
          "{} traces: {} read, {} unchanged, {} failed. {} has {}traces.csv and each result.",
          format_count(slots_.size()), format_count(read_count_ - failed), format_count(slots_.size() - read_count_),
          format_count(failed), options_->output, fs::exists(folder_ / "combined.json") ? "combined.json, " : ""));
    }
    show(std::move(results), shown, {.summary = false});
  }

  [[nodiscard]] Exit report() const {
    const Outcome missing{"", Fault::other, "no worker of the cluster finished with it", false, {}};
    std::vector<Outcome> outcomes;
    for (const ResultSlot& slot : slots_) outcomes.push_back(slot.outcome().value_or(missing));
    const auto count = [&outcomes](Fault fault) {
      return static_cast<std::size_t>(std::ranges::count(outcomes, fault, &Outcome::fault));
    };
    const std::size_t failed = outcomes.size() - count(Fault::none);
    show_traces(outcomes, failed);
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      const std::string trace = slots_[index].trace();
      const Outcome& outcome = outcomes[index];
      // An error about a trace names its file itself.
      if (outcome.fault != Fault::none)
        say("failed: " + (outcome.fault == Fault::trace ? "" : trace + ": ") + outcome.error);
      if (outcome.is_damaged) say(fmt::format("damaged: {}; its result says where", trace));
    }
    if (!disagreement_.empty()) throw Error{disagreement_};
    if (count(Fault::request) == outcomes.size()) return Exit::usage;
    if (failed == outcomes.size() || failed != count(Fault::trace)) return Exit::failed;
    return failed != 0 || std::ranges::any_of(outcomes, &Outcome::is_damaged) ? Exit::damaged : Exit::done;
  }

  const BatchOptions* options_;
  fs::path folder_;
  Job job_;
  std::vector<ResultSlot> slots_;
  std::atomic<std::size_t> read_count_ = 0;
  std::string disagreement_;  ///< Why the results cannot be added up, if so.
};

Exit run_batch(const BatchOptions& options) {
  if (!options.worker_zone.empty()) ::setenv("TZ", options.worker_zone.c_str(), 1);
  Batch batch{options};
  if (options.worker_digest.empty()) return batch.run_all();
  batch.run_as_worker();
  return Exit::done;
}

void declare(Arguments& arguments, BatchOptions& options) {
  arguments.add("TRACE", &options.inputs, "", "The traces, each read on its own").input_path();
  arguments.add("--list", &options.list, "FILE", "A file that names one trace on each line").input_path();
  arguments.add("--scheduler", &options.scheduler, "ADDRESS", "Run on this Dask cluster");
  arguments.add("--worker", &options.worker_digest, "", "");
  arguments.add("--worker-zone", &options.worker_zone, "", "");
  declare_hooks(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_tables(arguments, options).required().help = "The folder for the results";
}

}  // namespace

Command batch_command() {
  return make_command("batch", "Run a pass on each of many traces, and add the results up",
                      {"nightly/* -o results", "--list traces.txt -o results --scheduler tls://head:8786"}, declare,
                      run_batch);
}

}  // namespace tracebraid::tools
