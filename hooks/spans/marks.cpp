#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "hooks/spans/mark.hpp"
#include "hooks/spans/marker_line.hpp"

namespace tracebraid::spans {
namespace {

using Types = std::vector<const EventType*>;
using Integer = Field<std::optional<std::int64_t>>;
using Text = Field<std::optional<std::string_view>>;
using Consume = std::function<void(const Mark&)>;
using namespace std::string_view_literals;

Types named(const TraceSet& traces, std::initializer_list<std::string_view> names, std::string_view field = {}) {
  Types types;
  std::ranges::copy_if(traces.types(), std::back_inserter(types), [&](const EventType* type) {
    return std::ranges::count(names, short_name(type->name)) != 0 && (field.empty() || type->find(field) != nullptr);
  });
  return types;
}

bool has_text(const EventType& type, std::string_view path) {
  const FieldType* const field = type.find(path);
  return field != nullptr && field->kind == Kind::string;
}

/// The events that can hold a marker's line. Drivers write such lines with `trace_printk`, under any name.
Types markers(const TraceSet& traces) {
  Types types;
  std::ranges::copy_if(traces.types(), std::back_inserter(types), [](const EventType* type) {
    const std::string_view name = short_name(type->name);
    const bool is_lttngs = type->block != nullptr && name != "print" && name != "tracing_mark_write";
    return !is_lttngs && has_text(*type, "buf");
  });
  return types;
}

constexpr std::array marker_names{"trace_name"sv, "name"sv};
constexpr std::array marker_kinds{"trace_begin"sv, "trace_type"sv, "type"sv};

/// The display and GPU drivers of Android phones have tracepoints that hold a marker's parts in fields.
Types markers_in_fields(const TraceSet& traces) {
  Types types;
  std::ranges::copy_if(traces.types(), std::back_inserter(types), [](const EventType* type) {
    return type->name.ends_with("_mark_write") &&
           std::ranges::any_of(marker_names, [type](std::string_view path) { return has_text(*type, path); });
  });
  return types;
}

/// The two ends of Perfetto's slices.
Types track_events(const TraceSet& traces) { return named(traces, {"slice_begin", "slice_end"}, "$ctx.track"); }

Types function_entries(const TraceSet& traces) {
  Types types = named(traces, {"funcgraph_entry"}, "func");
  std::ranges::copy(named(traces, {"func_entry"}, "addr"), std::back_inserter(types));
  return types;
}

/// "request" for `app:request_begin`.
std::string_view span_name(std::string_view event) {
  event = short_name(event);
  for (const std::string_view suffix : {"_begin"sv, "_start"sv, "_entry"sv, "_enter"sv}) {
    if (event.size() > suffix.size() && event.ends_with(suffix)) return event.substr(0, event.size() - suffix.size());
  }
  return event;
}

/// Writes marks, with all that the event or the kernel's state tells of their thread.
class MarkWriter {
 public:
  MarkWriter(Setup& setup, const Types& types, const Consume& consume)
      : state_{&setup.require<kernel::State>(kernel::Follow::threads)},
        marks_{setup, consume},
        begin_{setup.range().begin},
        tid_{types, std::array{"$ctx.vtid"sv, "$ctx.tid"sv, "common_pid"sv}},
        pid_{types, std::array{"$ctx.vpid"sv, "$ctx.pid"sv}},
        comm_{types, "$ctx.procname"} {
    setup.on_gap([marks = marks_](const Gap& gap) {
      if (gap.tracefile == nullptr || gap.tracefile->is_state_dump || gap.spares_events) return;
      Mark mark;
      mark.fixed = {
          .kind = Mark::Kind::gap, .trace = gap.tracefile->trace->index, .time = gap.begin, .gap_end = gap.end};
      marks.add(mark);
    });
  }

  /// `process` is what the event itself says, if anything. For a track event it is the track.
  void write(const Event& event, Mark mark, std::optional<std::int64_t> process = {}) const {
    const kernel::Thread* const thread = state_->thread_of(event);
    const auto& owner = event.tracefile().owner;
    const auto own_tid = owner ? std::optional{static_cast<std::int64_t>(owner->tid)} : event[tid_];
    Mark::Fixed& fixed = mark.fixed;
    fixed.trace = event.tracefile().trace->index;
    fixed.time = event.time();
    fixed.cpu = event.cpu() ? std::int64_t{*event.cpu()} : Mark::unknown;
    fixed.has_own_tid = own_tid.has_value();
    fixed.machine = thread != nullptr ? thread->machine : nullptr;
    fixed.tid = thread != nullptr ? thread->tid : own_tid.value_or(Mark::unknown);
    const auto kernels_pid = thread != nullptr ? thread->pid : std::nullopt;
    fixed.pid = kernels_pid.value_or(event[pid_].value_or(Mark::unknown));
    mark.comm = thread != nullptr ? thread->comm : event[comm_].value_or("");

    // In a container a program's ids are not the kernel's, but they are known even where the kernel's are not.
    fixed.owner = fixed.pairs_by_key ? process.value_or(event[pid_].value_or(fixed.pid)) : own_tid.value_or(fixed.tid);
    // Each CPU has an idle thread of its own.
    if (!fixed.pairs_by_key && fixed.owner == 0) fixed.owner = Mark::unknown - 1 - fixed.cpu;
    if (fixed.source == Mark::Source::track) fixed.owner = process.value_or(0);
    // Before the range, every event is hidden, and only the thread can decide.
    fixed.is_selected =
        event.time() < begin_ ? state_->is_selected(event.cpu(), thread) : state_->is_selected(event, thread);
    for (std::string_view* text : {&mark.name, &mark.key, &mark.comm, &mark.scope}) *text = marks_.copy_of(*text);
    marks_.add(mark);
  }

 private:
  const kernel::State* state_;
  OrderedRecords<Mark> marks_;
  Time begin_;
  Integer tid_, pid_;
  Text comm_;
};

Mark mark_of(Mark::Kind kind, Mark::Source source) {
  Mark mark;
  mark.fixed.kind = kind;
  mark.fixed.source = source;
  return mark;
}

Types chosen(Setup& setup, std::string_view option, const std::string& glob) {
  if (glob.empty()) return {};
  try {
    const Subscription found = setup.subscribe(glob);
    return {found.types().begin(), found.types().end()};
  } catch (const Error& error) {
    throw UsageError{fmt::format("--{}: {}", option, error.what())};
  }
}

/// A key as text, so that numbers and strings pair alike.
class KeyReader {
 public:
  KeyReader(const Types& types, const std::string& path, std::string_view option)
      : number_{types, path}, text_{types, path} {
    for (const EventType* type : types) {
      if (!number_.exists_in(*type) && !text_.exists_in(*type)) {
        throw UsageError{fmt::format(R"(--{}: event "{}" has no number or string named "{}"{})", option, type->name,
                                     path, suggestion(path, type->field_names()))};
      }
      is_hex_ |= type->find(path)->base == 16;
      is_unsigned_ |= !type->find(path)->is_signed;
    }
  }

  [[nodiscard]] std::string operator()(const Event& event) const {
    const auto number = event[number_];
    if (!number) return std::string{event[text_].value_or("")};
    if (is_hex_) return fmt::format("{:#x}", static_cast<std::uint64_t>(*number));
    return is_unsigned_ ? std::to_string(static_cast<std::uint64_t>(*number)) : std::to_string(*number);
  }

 private:
  Integer number_;
  Text text_;
  bool is_hex_ = false;
  bool is_unsigned_ = false;
};

Types joined(Types one, const Types& other) {
  one.insert(one.end(), other.begin(), other.end());
  return one;
}

Types follow_chosen(Setup& setup, const SpanEvents& events, const Consume& consume) {
  const Types begins = chosen(setup, "from", events.from);
  const Types ends = chosen(setup, "to", events.to);
  Types all = joined(begins, ends);
  if (all.empty()) return {};
  const auto writer = std::make_shared<const MarkWriter>(setup, all, consume);
  const auto key_of = events.key.empty() ? nullptr : std::make_shared<const KeyReader>(all, events.key, "key");
  const auto name_of =
      events.name_by.empty() ? nullptr : std::make_shared<const KeyReader>(begins, events.name_by, "name-by");
  const auto follow = [&](const Types& types, Mark::Kind kind) {
    setup.subscribe(types, Priority::before_state)
        .unfiltered()
        .call([writer, key_of, name_of, kind](const Event& event) {
          const std::string key = key_of ? (*key_of)(event) : "";
          Mark mark = mark_of(kind, Mark::Source::chosen);
          mark.fixed.pairs_by_key = key_of != nullptr;
          mark.key = key;
          const std::string name = name_of && kind != Mark::Kind::end ? (*name_of)(event) : "";
          mark.name = name;
          if (kind != Mark::Kind::end && name.empty())
            mark.name = kind == Mark::Kind::period ? short_name(event.name()) : span_name(event.name());
          writer->write(event, mark);
        });
  };
  // Ends first, so that an event which is both ends one span and begins the next.
  follow(ends, Mark::Kind::end);
  follow(begins, events.to.empty() ? Mark::Kind::period : Mark::Kind::begin);
  return all;
}

void follow_markers_in_fields(Setup& setup, const Types& types, const std::shared_ptr<const MarkWriter>& writer) {
  setup.subscribe(types, Priority::before_state)
      .unfiltered()
      .call([writer, name = Text{types, marker_names}, kind = Integer{types, marker_kinds}](const Event& event) {
        // Either a flag that says "begins", or the marker's letter.
        const std::int64_t code = event[kind].value_or(-1);
        const bool begins = code == 1 || code == 'B';
        if (!begins && code != 0 && code != 'E') return;
        Mark mark = mark_of(begins ? Mark::Kind::begin : Mark::Kind::end, Mark::Source::marker);
        mark.name = event[name].value_or("");
        take_key_from_name(mark);
        writer->write(event, mark);
      });
}

void follow_track_events(Setup& setup, const Types& types, const std::shared_ptr<const MarkWriter>& writer) {
  setup.subscribe(types, Priority::before_state)
      .unfiltered()
      .call([writer, track = Integer{types, "$ctx.track"}, name = Text{types, "slice"},
             key = Text{types, "key"}](const Event& event) {
        Mark mark = mark_of(event.name().ends_with("begin") ? Mark::Kind::begin : Mark::Kind::end, Mark::Source::track);
        mark.name = event[name].value_or("");
        mark.key = event[key].value_or("");
        writer->write(event, mark, event[track]);
      });
}

Types follow_own(Setup& setup, const Consume& consume) {
  const Types lines = markers(setup.traces());
  const Types entries = function_entries(setup.traces());
  const Types exits = entries.empty() ? Types{} : named(setup.traces(), {"funcgraph_exit", "func_exit"});
  const Types in_fields = markers_in_fields(setup.traces());
  const Types on_tracks = track_events(setup.traces());
  Types all = joined(joined(joined(lines, in_fields), joined(entries, exits)), on_tracks);
  if (all.empty()) return {};
  const auto writer = std::make_shared<const MarkWriter>(setup, all, consume);
  setup.subscribe(lines, Priority::before_state)
      .unfiltered()
      .call([writer, line = Text{lines, "buf"}](const Event& event) {
        if (const auto read = read_marker_line(event[line].value_or(""))) writer->write(event, read->mark, read->pid);
      });
  follow_markers_in_fields(setup, in_fields, writer);
  follow_track_events(setup, on_tracks, writer);
  for (const auto& [types, kind] : {std::pair{&entries, Mark::Kind::begin}, std::pair{&exits, Mark::Kind::end}}) {
    const Integer address{*types, std::array{"func"sv, "addr"sv}};
    setup.subscribe(*types, Priority::before_state)
        .unfiltered()
        .call([writer, address, kind = kind](const Event& event) {
          Mark mark = mark_of(kind, Mark::Source::function);
          mark.fixed.function = static_cast<std::uint64_t>(event[address].value_or(0));
          // A program's address has a name only with its process and its time. The kernel's are named as spans end.
          if (const Trace& trace = *event.tracefile().trace;
              kind == Mark::Kind::begin && trace.user_space && trace.symbols)
            mark.name = trace.symbols->find_for(event, mark.fixed.function).value_or(SymbolTable::Symbol{}).name;
          writer->write(event, mark);
        });
  }
  return all;
}

}  // namespace

bool has_own_marks(const TraceSet& traces) {
  return !markers(traces).empty() || !markers_in_fields(traces).empty() || !function_entries(traces).empty() ||
         !track_events(traces).empty();
}

bool write_marks(Setup& setup, const SpanEvents& events, const Consume& consume) {
  if (events.from.empty() && (!events.to.empty() || !events.key.empty()))
    throw UsageError{"--to and --key need --from"};
  if (events.from.empty() && !events.name_by.empty()) throw UsageError{"--name-by needs --from"};
  return !(events.from.empty() ? follow_own(setup, consume) : follow_chosen(setup, events, consume)).empty();
}

}  // namespace tracebraid::spans
