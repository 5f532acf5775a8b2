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
    const KnownName* const name = by_number_.get(id);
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
  bool has_tid = false;
  Form form = Form::only;
  /// While the machine's `has_raw_syscalls` equals this, the form needs no thought. It starts equal to neither.
  std::uint8_t routine = 2;
  std::uint64_t result_sign = 0;    ///< Its top bit, where a tracer declares the result unsigned.
  const KnownName* name = nullptr;  ///< Null if `id` tells, or nothing does.
  BoundInteger value;               ///< An entry's first argument, or an exit's result.
  BoundInteger tid;
  BoundInteger id;
  CallNumbers* numbers = nullptr;

  [[gnu::always_inline, nodiscard]] const KnownName* name_in(const Event& event) const {
    if (name != nullptr) [[likely]] {
      return name;
    }
    const auto number = event[id];
    return number ? numbers->name_of(*number) : nullptr;
  }
};

/// The types that may touch descriptors. A trace declares a thousand others, in which no argument need be sought.
std::vector<const EventType*> with_effects(std::span<const Wording* const> wordings, NamePool& names) {
  std::vector<const EventType*> types;
  for (const Wording* wording : wordings) {
    for (std::size_t index = 0; index < wording->types.size(); ++index) {
      const std::string& name = wording->stems[index];
      if (name.empty() || names.syscall(name)->effect != Effect::none) types.push_back(wording->types[index]);
    }
  }
  return types;
}

/// Most events that the tracker sees are entries and exits. One callback takes them all, so that a run of them is one
/// loop with no call in it.
class Calls {
 public:
  Calls(const Lesson& lesson, std::span<const Wording* const> wordings)
      : tracker_{&lesson.tracker},
        kernel_{tracker_->kernel_of(lesson.trace)},
        first_type_{lesson.trace.types.front().index},
        by_type_(lesson.trace.types.size()),
        descriptors_{with_effects(wordings, *tracker_->world.names), *tracker_->world.names} {
    const auto dumped = lesson.read_dump(Fact::dumped_syscall);
    for (const Wording* wording : wordings) learn(*wording, numbers_.emplace_back(lesson, *wording, dumped));
  }

  [[gnu::always_inline]] void operator()(const Event& event) {
    CallEvent& kind = *by_type_[event.type_index() - first_type_];
    Cpu* const cpu = tracker_->simple_cpu(event);
    Task* const task = cpu != nullptr ? cpu->current : nullptr;
    if (task == nullptr || task->tid == 0 || event.time() < cpu->blind_until ||
        kind.routine != static_cast<std::uint8_t>(kernel_->has_raw_syscalls) ||
        (kind.has_tid && event[kind.tid] != task->tid)) [[unlikely]] {
      follow_with_care(event, kind);
    } else if (kind.is_exit) {
      leave(event, kind, *cpu, *task);
      tracker_->change_activity(*cpu, event.time(), {task->traps != 0 ? Mode::trap : Mode::user});
    } else {
      const KnownName* const name = enter(event, kind, *cpu, *task);
      tracker_->change_activity(*cpu, event.time(), {Mode::syscall, name});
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
      if (const FieldType* stored = wording.type_of(type, "result");
          stored != nullptr && !stored->is_signed && stored->size_bits != 0)
        kind.result_sign = std::uint64_t{1} << (stored->size_bits - 1);
      if (!wording.stems[index].empty()) kind.name = tracker_->world.names->syscall(wording.stems[index]);
      kind.value = kind.is_exit ? result.in(type) : descriptors_.first_argument(type);
      kind.has_tid = tracker_->own_tid.exists_in(type);
      kind.tid = tracker_->own_tid.in(type);
      kind.id = id.in(type);
      kind.numbers = &numbers;
    }
  }

  /// For an event that may not count, or may not be of its CPU's current thread.
  [[gnu::noinline]] void follow_with_care(const Event& event, CallEvent& kind) const {
    if (kind.is_exit) tracker_->completed.syscall = nullptr;
    tracker_->if_it_counts(event, [&](const Moment& now) {
      tracker_->world.seen[static_cast<std::size_t>(kind.is_exit ? Fact::syscall_exit : Fact::syscall_entry)] = true;
      kernel_->has_raw_syscalls |= kind.form == Form::raw;
      if (kind.form == Form::double_of_raw && kernel_->has_raw_syscalls) return;
      kind.routine = static_cast<std::uint8_t>(kernel_->has_raw_syscalls);
      Task* const task = tracker_->task_of(now);
      if (task == nullptr || task->tid == 0) return;
      if (kind.is_exit) {
        leave(event, kind, now.cpu, *task);
      } else {
        enter(event, kind, now.cpu, *task);
      }
      tracker_->update_activity(now.cpu, now.time);
    });
  }

  [[gnu::always_inline]] const KnownName* enter(const Event& event, const CallEvent& kind, const Cpu& cpu,
                                                Task& task) const {
    const KnownName* const name = kind.name_in(event);
    task.call = {name, event.time(), cpu.number};
    task.mode = Mode::syscall;
    task.traps = 0;
    if (name != nullptr) [[likely]] {
      descriptors_.enter(event, task, name->effect, kind.value);
    }
    return name;
  }

  [[gnu::always_inline, nodiscard]] bool is_whole(const OpenCall& call, const KnownName* exit_name, const Cpu& cpu,
                                                  Time end) const {
    if (exit_name != call.name) [[unlikely]] {
      if (exit_name != nullptr && exit_name->is_real && call.name->is_real) return false;
    }
    // The machine is blind for as long as any of its CPUs is.
    if (call.begin < kernel_->blind_until) [[unlikely]] {
      if (call.has_left_cpu || call.cpu != cpu.number || call.begin < cpu.blind_until) return false;
    }
    return call.begin <= end;
  }

  [[gnu::always_inline]] void leave(const Event& event, const CallEvent& kind, const Cpu& cpu, Task& task) const {
    OpenCall& call = task.call;
    const KnownName* const name = call.name;
    if (name != nullptr && is_whole(call, kind.name_in(event), cpu, event.time())) [[likely]] {
      const auto result =
          static_cast<std::int64_t>((event[kind.value].value_or(0) ^ kind.result_sign) - kind.result_sign);
      // Who takes completed calls never gets an event that is not selected.
      if (event.is_selected()) [[likely]] {
        tracker_->completed.syscall =
            &tracker_->syscalls.add({&task, name, call.begin, event.time(), result, call.source, call.destination});
      }
      if (name->effect > Effect::send_file && result >= 0 && event[kind.value]) descriptors_.leave(event, task, result);
    } else {
      tracker_->completed.syscall = nullptr;
    }
    call.name = nullptr;
    task.mode = Mode::user;
  }

  Tracker* tracker_;
  Kernel* kernel_;
  std::uint32_t first_type_;
  std::vector<CallEvent*> by_type_;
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
  if (!types.empty()) lesson.setup.subscribe(types, Priority::state).unfiltered().call(Calls{lesson, wordings});
}

}  // namespace tracebraid::kernel
