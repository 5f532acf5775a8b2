#include <algorithm>
#include <deque>

#include "hooks/kernel/descriptors.hpp"

namespace tracebraid::kernel {
namespace {

/// Names the calls of one wording by a number in their events.
class CallNumbers {
 public:
  CallNumbers(const Lesson& lesson, const Wording& wording, std::map<std::int64_t, std::string> dumped)
      : names_{lesson.tracker.world.names.get()},
        prefix_{wording.constant("prefix")},
        architecture_{lesson.trace.architecture},
        dumped_{std::move(dumped)} {
    for (const EventType* type : wording.types) {
      if (const FieldType* id = wording.type_of(*type, "id"); id != nullptr && id->labels) {
        for (const Label& label : *id->labels) dumped_.emplace(label.values.front().low, label.name);
      }
    }
  }

  [[gnu::always_inline]] const KnownName* name_of(std::int64_t id) {
    const KnownName* const name = by_number_[id];
    return name != nullptr ? name : learn(id);
  }

 private:
  [[nodiscard, gnu::cold, gnu::noinline]] const KnownName* learn(std::int64_t id) {
    return by_number_[id] = names_->syscall(spell(id), prefix_.empty() && id != -1);
  }

  [[nodiscard]] std::string spell(std::int64_t id) const {
    if (!prefix_.empty()) return std::string{prefix_} + std::to_string(id);
    const auto symbol = dumped_.find(id);
    if (symbol == dumped_.end()) return syscall_name(architecture_, id);
    // Such as "sys_exit+0x0/0x20".
    const std::string name = symbol->second.substr(0, symbol->second.find('+'));
    return name.substr(name.starts_with("sys_") ? 4 : 0);
  }

  NumberMap<const KnownName*> by_number_;
  NamePool* names_;
  std::string_view prefix_;
  std::string_view architecture_;
  std::map<std::int64_t, std::string> dumped_;
};

/// ftrace and perf can record each call twice: raw, and under its name. Then only the raw events count.
enum class Form : std::uint8_t { only, raw, double_of_raw };

/// All that there is to look up about one type of entry or exit.
struct CallEvent {
  bool is_exit = false;
  Form form = Form::only;
  std::uint8_t unused_result_bits = 0;  ///< Some tracers declare a result unsigned.
  const KnownName* name = nullptr;      ///< Null if `id` tells, or nothing does.
  BoundInteger value;                   ///< An entry's first argument, or an exit's result.
  BoundInteger tid;
  BoundInteger id;
  CallNumbers* numbers = nullptr;

  [[gnu::always_inline, nodiscard]] const KnownName* name_in(const Event& event) const {
    if (name != nullptr) return name;
    const auto number = event[id];
    return number ? numbers->name_of(*number) : nullptr;
  }
};

/// Most events that the tracker sees are entries and exits. One callback takes them all, so that a run of them is one
/// loop with no call in it.
class Calls {
 public:
  Calls(const Lesson& lesson, std::span<const Wording* const> wordings, std::span<const EventType* const> types)
      : tracker_{&lesson.tracker},
        first_type_{lesson.trace.types.front().index},
        by_type_(lesson.trace.types.size()),
        descriptors_{types, *tracker_->world.names} {
    const auto dumped = lesson.read_dump(Fact::dumped_syscall);
    for (const Wording* wording : wordings) learn(*wording, numbers_.emplace_back(lesson, *wording, dumped));
  }

  [[gnu::always_inline]] void operator()(const Event& event) {
    const CallEvent& kind = *by_type_[event.type_index() - first_type_];
    if (kind.is_exit) {
      tracker_->completed.syscall = nullptr;
      tracker_->if_it_counts(event, [&](const Moment& now) __attribute__((always_inline)) { leave(now, kind); });
    } else {
      tracker_->if_it_counts(event, [&](const Moment& now) __attribute__((always_inline)) { enter(now, kind); });
    }
  }

 private:
  void learn(const Wording& wording, CallNumbers& numbers) {
    const IntegerField id = fields_.emplace_back(wording.integer("id"));
    const IntegerField result = fields_.emplace_back(wording.integer("result"));
    for (std::size_t index = 0; index < wording.types.size(); ++index) {
      const EventType& type = *wording.types[index];
      CallEvent& kind = kinds_.emplace_back();
      by_type_[type.index - first_type_] = &kind;
      kind.is_exit = wording.phrase->fact == Fact::syscall_exit;
      if (!wording.constant("raw").empty()) kind.form = Form::raw;
      if (!wording.constant("doubles_raw").empty()) kind.form = Form::double_of_raw;
      if (const FieldType* stored = wording.type_of(type, "result"))
        kind.unused_result_bits = static_cast<std::uint8_t>((64 - stored->size_bits) % 64);
      if (!wording.stems[index].empty()) kind.name = tracker_->world.names->syscall(wording.stems[index]);
      kind.value = kind.is_exit ? result.in(type) : descriptors_.first_argument(type);
      kind.tid = tracker_->own_tid.in(type);
      kind.id = id.in(type);
      kind.numbers = &numbers;
    }
  }

  /// The thread that makes the call, or null to ignore the event.
  [[gnu::always_inline, nodiscard]] Task* caller(const Moment& now, const CallEvent& kind, Fact fact) const {
    tracker_->world.seen[static_cast<std::size_t>(fact)] = true;
    if (kind.form != Form::only) {
      if (kind.form == Form::double_of_raw && now.kernel.has_raw_syscalls) return nullptr;
      if (kind.form == Form::raw) now.kernel.has_raw_syscalls = true;
    }
    Task* const task = tracker_->task_of(now, kind.tid);
    return task != nullptr && task->tid != 0 ? task : nullptr;
  }

  [[gnu::always_inline]] void enter(const Moment& now, const CallEvent& kind) const {
    Task* const task = caller(now, kind, Fact::syscall_entry);
    if (task == nullptr) [[unlikely]] {
      return;
    }
    task->call = {kind.name_in(now.event), now.time, now.cpu.number};
    task->mode = Mode::syscall;
    task->traps = 0;
    if (task->call.name != nullptr) [[likely]] {
      descriptors_.enter(now.event, *task, kind.value);
    }
    tracker_->update_activity(now.cpu, now.time);
  }

  [[gnu::always_inline]] static bool is_whole(const Moment& now, const OpenCall& call, const KnownName* exit_name) {
    if (exit_name != call.name && exit_name != nullptr && exit_name->is_real && call.name->is_real) [[unlikely]] {
      return false;
    }
    // The machine is blind for as long as any of its CPUs is.
    if (call.begin < now.kernel.blind_until) [[unlikely]] {
      if (call.has_left_cpu || call.cpu != now.cpu.number || call.begin < now.cpu.blind_until) return false;
    }
    return call.begin <= now.time;
  }

  [[gnu::always_inline]] void leave(const Moment& now, const CallEvent& kind) const {
    Task* const task = caller(now, kind, Fact::syscall_exit);
    if (task == nullptr) [[unlikely]] {
      return;
    }
    OpenCall& call = task->call;
    if (call.name != nullptr && is_whole(now, call, kind.name_in(now.event))) [[likely]] {
      const auto stored = now.event[kind.value];
      const auto result =
          static_cast<std::int64_t>(static_cast<std::uint64_t>(stored.value_or(0)) << kind.unused_result_bits) >>
          kind.unused_result_bits;
      const bool moves_bytes = call.name->effect <= Effect::send_file;
      Syscall& completed = tracker_->syscalls.next(now.event.is_selected());
      completed = {
          task, call.name, call.begin, now.time, result, moves_bytes ? call.source : nullptr, call.destination};
      tracker_->completed.syscall = &completed;
      if (!moves_bytes && stored && result >= 0) descriptors_.leave(now.event, *task, result);
    }
    call.name = nullptr;
    task->mode = Mode::user;
    tracker_->update_activity(now.cpu, now.time);
  }

  Tracker* tracker_;
  std::uint32_t first_type_;
  std::vector<const CallEvent*> by_type_;
  Descriptors descriptors_;
  std::deque<CallEvent> kinds_;
  std::deque<CallNumbers> numbers_;
  std::vector<IntegerField> fields_;  ///< Those that `kinds_` are bound to.
};

}  // namespace

void track_syscalls(const Lesson& lesson) {
  std::vector<const Wording*> wordings;
  std::vector<const EventType*> types;
  for (const Wording& wording : lesson.wordings) {
    if (wording.phrase->fact != Fact::syscall_entry && wording.phrase->fact != Fact::syscall_exit) continue;
    wordings.push_back(&wording);
    types.insert(types.end(), wording.types.begin(), wording.types.end());
  }
  if (!types.empty()) lesson.setup.subscribe(types, Priority::state).unfiltered().call(Calls{lesson, wordings, types});
}

}  // namespace tracebraid::kernel
