#include "tools/timeline/explain.hpp"

#include <numeric>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/kernel/causes.hpp>

#include "tools/shared/fields/text_fields.hpp"

namespace tracebraid::timeline {
namespace {

class PathOfRow {
 public:
  PathOfRow(const Setup& setup, Owner owner)
      : state_{&setup.require<kernel::State>(kernel::Follow::threads)}, owner_{owner}, range_{setup.range()} {
    prepare_critical_paths(*state_);
  }

  void finish(Results& results) const {
    std::vector<kernel::PathQuestion> questions;
    for (const kernel::Machine* machine : state_->machines()) {
      if (machine->trace->index != owner_.host || owner_.id <= 0) continue;
      if (const kernel::Thread* const thread = state_->thread_at(*machine, owner_.id, range_.begin))
        questions.push_back({thread, range_});
    }
    const std::vector<kernel::CriticalPath> paths = critical_paths(*state_, questions);
    add_path_table(results, "path", paths, false);
    if (!paths.empty() && !paths.front().steps.empty()) results.findings.push_back(paths.front().explanation());
  }

 private:
  const kernel::State* state_;
  Owner owner_;
  TimeRange range_;
};

struct EventLine {
  Time time;
  std::optional<unsigned> cpu;
  std::string_view name;
  std::string fields;
};

constexpr std::size_t most_event_lines = 500;

/// Collects one line more than is shown, which tells that there are more, and then gives the pass up.
class EventsOfRow final : public Hook {
 public:
  EventsOfRow(OrderedSetup& setup, const TimelineRow* row, std::vector<EventLine>* lines, std::stop_source* enough)
      : lines_{lines}, enough_{enough} {
    const std::vector<const EventType*> types{setup.traces().types().begin(), setup.traces().types().end()};
    const auto& state = setup.require<kernel::State>(kernel::Follow::threads);
    const Owner owner = row->owner;
    const auto is_own = [owner](const kernel::Thread* thread) {
      return thread != nullptr && owner_of(*thread) == owner;
    };
    const Field<std::optional<std::int64_t>> named_tid{types, std::array<std::string_view, 2>{"$ctx.vtid", "$ctx.tid"}};
    const auto belongs = [=, &state, hosts = hosts_of(setup.traces())](const Event& event) {
      const bool is_of_host = hosts[event.tracefile().trace->index] == owner.host;
      if (row->is_cpu) return is_of_host && (event.cpu() ? std::int64_t{*event.cpu()} : nobody) == owner.id;
      const kernel::Thread* const thread = state.thread_of(event);
      return thread != nullptr ? is_own(thread) : is_of_host && event[named_tid] == owner.id;
    };
    setup.subscribe(types, Priority::before_state).call([this, belongs](const Event& event) {
      is_added_ = false;
      if (belongs(event)) add(event);
    });
    if (row->is_cpu) return;
    state.on_wakeup(setup, [this, is_own](const Event& event, const kernel::Wakeup& wakeup) {
      if (is_own(wakeup.thread)) add(event);
    });
    state.on_switch(setup, [this, is_own](const Event& event, const kernel::Switch& change) {
      if (is_own(change.next)) add(event);
    });
  }

  void finish(Results& /*results*/) override {}

 private:
  void add(const Event& event) {
    if (std::exchange(is_added_, true) || lines_->size() > most_event_lines) return;
    std::string fields;
    {
      tools::Appender out{fields};
      tools::TextFields writer{out};
      event.visit(writer);
    }
    lines_->push_back({event.time(), event.cpu(), event.name(), shown_text(fields, 1000)});
    if (lines_->size() > most_event_lines) enough_->request_stop();
  }

  std::vector<EventLine>* lines_;
  std::stop_source* enough_;
  bool is_added_ = false;
};

}  // namespace

void write_steps(JsonWriter& json, const Rows& rows, const Table& paths, std::span<const std::size_t> steps,
                 Time begin) {
  json.begin_array();
  for (const std::size_t step : steps) {
    const auto text = [&](std::string_view column) { return value_in<std::string>(paths, step, column).value_or(""); };
    const auto number = [&](std::string_view column) { return value_in<std::int64_t>(paths, step, column); };
    const Time from{number("begin_ns").value_or(0)};
    const auto row_of = [&](std::string_view column) {
      return number(column) ? rows.thread(text("host"), *number(column), from) : std::nullopt;
    };
    json.begin_array().value((from - begin).count()).value(number("end_ns").value_or(0) - begin.count());
    json.value(row_of("tid")).value(text("activity")).value(shown_text(text("detail")));
    json.value(row_of("blame_tid")).end_array();
  }
  json.end_array();
}

void write_critical_path(JsonWriter& json, const Timeline& timeline, RowId row, TimeRange range,
                         const std::stop_token& stop) {
  Registry registry;
  registry.add_mergeable<PathOfRow>("path", "", timeline.rows().all()[row].owner);
  // A path leads through threads that a filter leaves out.
  const Results results = timeline.run_over(range, std::move(registry), {.hooks = {"path"}, .stop = stop}, false);
  const Table& path = results.at("path");
  std::vector<std::size_t> steps(path.rows.size());
  std::iota(steps.begin(), steps.end(), 0);
  json.begin_object().member("explanation", results.findings.empty() ? "" : shown_text(results.findings.front(), 1000));
  write_steps(json.key("steps"), timeline.rows(), path, steps, range.begin);
  json.end_object();
}

void write_events(JsonWriter& json, const Timeline& timeline, RowId row, TimeRange range, const std::stop_token& stop) {
  std::vector<EventLine> lines;
  std::stop_source enough;
  const std::stop_callback pass_on{stop, [&enough] { enough.request_stop(); }};
  Registry registry = builtin_hooks();
  registry.add_ordered<EventsOfRow>("events", "", &timeline.rows().all()[row], &lines, &enough);
  try {
    static_cast<void>(
        timeline.run_over(range, std::move(registry), {.hooks = {"events"}, .stop = enough.get_token()}, true));
  } catch (const Error&) {
    if (lines.size() <= most_event_lines) throw;
  }
  json.begin_object().member("hasMore", lines.size() > most_event_lines).key("events").begin_array();
  for (const EventLine& line : std::span{lines}.first(std::min(lines.size(), most_event_lines))) {
    json.begin_array().value((line.time - timeline.origin()).count()).value(line.cpu);
    json.value(shown_text(line.name)).value(line.fields).end_array();
  }
  json.end_array().end_object();
}

}  // namespace tracebraid::timeline
