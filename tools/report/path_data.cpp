#include "tools/report/path_data.hpp"

#include <algorithm>
#include <map>
#include <tracebraid/json.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

using kernel::CriticalPath;
using kernel::Step;
using kernel::Thread;

constexpr std::size_t most_named_threads = 12;
/// So many of those rows go to the threads that take the time, before any goes to one that only waits for them.
constexpr std::size_t rows_for_causes = 8;
constexpr std::int64_t most_drawn_steps = 300;
/// A step at the end of a long chain has a bar in many rows. This keeps the page small all the same.
constexpr std::size_t most_bars = 700;

constexpr std::string_view waiting = "waiting";

/// What one thread does during a step.
struct Role {
  const Thread* thread;
  std::string_view kind;
  const Thread* other;  ///< Whom it waits for, waits behind, or keeps off the CPU.
  std::optional<int> priority{};
};

/// From the thread that was asked about down to the one that is blamed.
std::vector<Role> roles_in(const CriticalPath& path, const Step& step) {
  std::vector<Role> roles;
  if (step.blame != nullptr)
    roles.push_back({step.blame, step.blame->tid == 0 ? "idle" : "holding", step.thread, step.blame_priority});
  roles.push_back({step.thread, to_string(step.activity), step.blame, step.priority});
  for (std::size_t link = step.link; link != 0; link = path.links[link].waiter)
    roles.push_back({path.links[path.links[link].waiter].thread, waiting, path.links[link].thread});
  std::ranges::reverse(roles);
  return roles;
}

/// Of the steps that begin within one of so many parts of the path, only the longest is drawn.
std::vector<const Step*> visible(const std::vector<Step>& steps, std::int64_t parts) {
  const Time origin = steps.front().begin;
  const Time part = ((steps.back().end - origin) / parts) + Time{1};
  std::vector<const Step*> drawn;
  for (const Step& step : steps) {
    if (std::ssize(steps) <= parts || drawn.empty() ||
        (step.begin - origin) / part != (drawn.back()->begin - origin) / part) {
      drawn.push_back(&step);
    } else if (step.end - step.begin > drawn.back()->end - drawn.back()->begin) {
      drawn.back() = &step;
    }
  }
  return drawn;
}

class PathPicture {
 public:
  explicit PathPicture(const CriticalPath& path) : path_{&path} {
    for (const Step& step : path.steps) {
      for (const Role& role : roles_in(path, step)) add_time(role, step.end - step.begin);
    }
    choose_rows();
    for (std::int64_t parts = most_drawn_steps; bars_.empty() || bars_.size() > most_bars; parts /= 2) set_bars(parts);
  }

  void write(JsonWriter& json) const {
    const bool is_merged = std::ranges::any_of(path_->steps, [](const Step& step) { return step.count > 1; });
    json.begin_object().member("sentence", printable(path_->explanation())).member("isMerged", is_merged);
    json.member("hiddenSteps", hidden_steps_).member("unnamed", rows_.size() - named_.size()).key("rows").begin_array();
    for (const PathRow* row : named_) {
      json.begin_object().member("name", name_of(row->thread)).member("priority", row->priority);
      json.key("times").begin_object();
      for (const auto& [kind, time] : row->times) json.member(kind, time.count());
      json.end_object().end_object();
    }
    json.end_array().key("bars").begin_array();
    const Time origin = path_->steps.front().begin;
    for (const Bar& bar : bars_) {
      json.begin_array().value((bar.begin - origin).count()).value((bar.end - origin).count());
      json.value(bar.row).value(bar.kind).value(bar.detail).value(bar.other).value(bar.thread).end_array();
    }
    json.end_array().key("texts").array(texts_).end_object();
  }

 private:
  struct PathRow {
    const Thread* thread;
    std::optional<int> priority{};
    std::map<std::string_view, Time> times{};  ///< By kind.
    Time all{}, own{};                         ///< With its waits for other threads, and without.
    std::optional<std::size_t> place{};        ///< On the page. The threads that have none share a last row.
  };
  struct Bar {
    Time begin, end;
    std::size_t row, kind, detail, other, thread;
  };

  [[nodiscard]] std::string name_of(const Thread* thread) const {
    if (thread == nullptr) return "";
    const bool is_elsewhere = thread->machine->index != path_->links.front().thread->machine->index;
    return printable((thread->tid == 0 ? "idle" : label_of(*thread)) +
                     (is_elsewhere ? " on " + thread->machine->host : ""));
  }

  /// Rows come in the order in which the path reaches them. The idle threads of all CPUs share one.
  PathRow& row_of(const Thread* thread) {
    const auto [entry, is_new] = row_numbers_.try_emplace(thread->tid == 0 ? nullptr : thread, rows_.size());
    return is_new ? rows_.emplace_back(PathRow{thread}) : rows_[entry->second];
  }

  void add_time(const Role& role, Time time) {
    PathRow& row = row_of(role.thread);
    row.times[role.kind] += time;
    row.all += time;
    if (role.kind != waiting) row.own += time;
    if (!row.priority && role.thread->tid != 0) row.priority = role.priority;
  }

  void choose_rows() {
    std::vector<PathRow*> ranked;
    for (PathRow& row : rows_) ranked.push_back(&row);
    const auto after = [&ranked](std::size_t count) {
      return std::span{ranked}.subspan(std::min(count, ranked.size()));
    };
    std::ranges::stable_sort(after(1), std::greater{}, &PathRow::own);
    std::ranges::stable_sort(after(1 + rows_for_causes), std::greater{}, &PathRow::all);
    ranked.resize(std::min(ranked.size(), most_named_threads));
    // The idle thread would part the threads of a chain.
    std::ranges::sort(ranked, {}, [](const PathRow* row) { return std::pair{row->thread->tid == 0, row}; });
    for (PathRow* row : ranked) {
      row->place = named_.size();
      named_.push_back(row);
    }
  }

  std::size_t number_of(std::string text) {
    const auto [entry, is_new] = text_numbers_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(std::move(text));
    return entry->second;
  }

  void set_bars(std::int64_t parts) {
    bars_.clear();
    const std::vector<const Step*> drawn = visible(path_->steps, parts);
    hidden_steps_ = path_->steps.size() - drawn.size();
    // One wait for another thread spans many steps, and is one bar. This has the bars that can go on, by their rows.
    std::map<std::size_t, std::size_t> open_waits;
    for (const Step* step : drawn) {
      const auto earlier_waits = std::exchange(open_waits, {});
      for (const Role& role : roles_in(*path_, *step)) {
        const std::optional<std::size_t> place = row_of(role.thread).place;
        const bool is_wait = role.kind == waiting;
        if (is_wait && !place) continue;
        const Bar bar{step->begin,
                      step->end,
                      place.value_or(named_.size()),
                      number_of(std::string{role.kind}),
                      number_of(is_wait ? "" : printable(step->detail)),
                      number_of(name_of(role.other)),
                      number_of(place ? "" : name_of(role.thread))};
        const auto earlier = earlier_waits.find(bar.row);
        if (is_wait && earlier != earlier_waits.end() && bars_[earlier->second].other == bar.other) {
          bars_[earlier->second].end = bar.end;
          open_waits.insert(*earlier);
          continue;
        }
        if (is_wait) open_waits[bar.row] = bars_.size();
        bars_.push_back(bar);
      }
    }
  }

  const CriticalPath* path_;
  std::vector<PathRow> rows_;
  std::map<const Thread*, std::size_t> row_numbers_;
  std::vector<const PathRow*> named_;  ///< By their places.
  std::vector<Bar> bars_;
  std::size_t hidden_steps_ = 0;
  std::vector<std::string> texts_;
  std::map<std::string, std::size_t> text_numbers_;
};

}  // namespace

std::string path_picture(const CriticalPath& path) {
  std::string text;
  JsonWriter json{text};
  PathPicture{path}.write(json);
  return text;
}

}  // namespace tracebraid::tools
