#include "tools/watch/triggers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>

#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

/// Rows are named and added up as `stats` and `diff` do it, so that a threshold means the same to all three.
std::vector<Change> figures_of(const Results& results, const std::string& table) {
  Results part;
  part.summary = results.summary;
  const Table* const found = results.find(table);
  if (found != nullptr && found->keep == 0) part.tables.push_back(*found);
  const auto both = comparable(part, part);
  return changes_between(both[0], both[1]);
}

std::string why_unjudged(const Threshold& threshold, const Results& results, const UsageError& error) {
  const auto table = std::ranges::find(results.tables, threshold.table(), &Table::name);
  if (table == results.tables.end()) return error.what();
  if (table->keep != 0) threshold.fail("the table lists single cases; put it on the table that sums them up");
  return table->needs.empty() ? error.what() : fmt::format("{}; record {}", error.what(), table->needs);
}

std::string literal_glob(const std::string& name) {
  std::string glob;
  for (const char letter : name)
    glob.append(std::string_view{"*?[\\"}.find(letter) != std::string_view::npos ? "\\" : "") += letter;
  return glob;
}

/// What the hooks say of the row alone: its thread, or its system call. Each hook leads with its worst case.
std::vector<std::string> findings_on(const Change& row, const Watching& watching) {
  const TraceSet& traces = watching.pass().traces();
  PassOptions options = watching.options();
  std::string subject;
  for (const auto& [column, value] : row.keys) {
    if (column == "name" && subject.empty()) subject = value;
    if (column != "comm") continue;
    subject = value;
    options.comms = {literal_glob(value)};
    options.tids = options.pids = {};
  }
  const auto call = std::ranges::find(row.keys, "name", [](const auto& key) { return key.first; });
  if (row.table.starts_with("syscalls") && call != row.keys.end()) {
    options.hook_options = {"why.call=" + call->second};
    options.from = options.to = options.key = options.name_by = "";
    return watching.pass().look_again(watching.registry(), make_pass(options, traces, {"why"}, "")).findings;
  }
  for (const std::string& hook : watching.hooks_for(traces)) {
    PassOptions own = options;
    std::erase_if(own.hook_options, [&hook](const std::string& option) { return !option.starts_with(hook + "."); });
    const bool makes_spans = row.table.starts_with("span");
    Results results =
        watching.pass().look_again(watching.registry(), make_pass(own, traces, {hook}, makes_spans ? "spans" : ""));
    if (results.find(row.table) == nullptr) continue;
    std::erase_if(results.findings,
                  [&subject](const std::string& one) { return one.find(subject) == std::string::npos; });
    return std::move(results.findings);
  }
  return {};
}

}  // namespace

Triggers::Triggers(const GateOptions& options)
    : gate_{options}, allows_loss_{options.allow_loss}, complaints_(options.thresholds.size(), "") {
  gate_.require_absolute();
}

std::string Triggers::judge(const Results& results, const Watching& watching, Remarks& remarks) {
  std::vector<std::string> sentences;
  for (const Threshold& threshold : gate_.thresholds()) {
    auto& complaint = complaints_[&threshold - gate_.thresholds().data()];
    const std::vector<Change> figures = figures_of(results, threshold.table());
    Verdict verdict;
    try {
      verdict = threshold.judge(figures, false);
    } catch (const UsageError& error) {
      // A thread need not run in every interval. But a misspelt name should not cost a night.
      const bool is_first = complaint == "";
      if (complaint) complaint = why_unjudged(threshold, results, error);
      if (is_first) remarks.say_once("so far, " + *complaint);
      continue;
    }
    complaint.reset();
    has_holes_ |= results.covered.front().has_holes && !threshold.is_about_losses();
    if (verdict.worst == nullptr) continue;
    sentences.push_back(verdict.worst_excess);
    if (verdict.excesses.size() > 1) sentences.push_back(fmt::format("{} rows exceed it.", verdict.excesses.size()));
    for (std::string& finding : findings_on(*verdict.worst, watching)) {
      if (std::ranges::count(sentences, finding) == 0) sentences.push_back(std::move(finding));
    }
  }
  times_exceeded_ += sentences.empty() ? 0 : 1;
  return fmt::to_string(fmt::join(sentences, " "));
}

Exit Triggers::verdict() const {
  if (times_exceeded_ != 0) return Exit::threshold_exceeded;
  for (const auto& complaint : complaints_) {
    if (complaint && !complaint->empty()) throw UsageError{*complaint};
  }
  if (!has_holes_ || allows_loss_) return Exit::done;
  say("The thresholds hold only on lower bounds, since events are missing. --allow-loss accepts that.");
  return Exit::damaged;
}

}  // namespace tracebraid::tools
