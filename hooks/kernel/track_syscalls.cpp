#include <algorithm>

#include "hooks/kernel/descriptors.hpp"

namespace tracebraid::kernel {
namespace {

/// Names the call of an entry or an exit: by its event type, or by a number in it.
class CallNames {
 public:
  CallNames(const Lesson& lesson, const Wording& wording, std::map<std::int64_t, std::string> dumped)
      : names_{lesson.tracker.world.names.get()},
        first_type_{lesson.trace.types.front().index},
        by_type_(lesson.trace.types.size()),
        id_{wording.integer("id")},
        prefix_{wording.constant("prefix")},
        architecture_{lesson.trace.architecture},
        dumped_{std::move(dumped)} {
    for (std::size_t index = 0; index < wording.types.size(); ++index) {
      const EventType& type = *wording.types[index];
      ByType& known = by_type_[type.index - first_type_];
      if (!wording.stems[index].empty()) known.name = names_->syscall(wording.stems[index]);
      if (const FieldType* result = wording.type_of(type, "result"))
        known.unused_result_bits = (64 - result->size_bits) % 64;
      if (const FieldType* id = wording.type_of(type, "id"); id != nullptr && id->labels) {
        for (const Label& label : *id->labels) dumped_.emplace(label.values.front().low, label.name);
      }
    }
  }

  /// Null if the event does not say.
  [[gnu::always_inline]] const KnownName* of(const Event& event) const {
    const KnownName* const name = by_type_[event.type_index() - first_type_].name;
    return name != nullptr ? name : numbered(event);
  }

  /// Some tracers declare a result unsigned.
  [[nodiscard]] std::int64_t as_signed(const Event& event, std::int64_t result) const {
    const unsigned unused_bits = by_type_[event.type_index() - first_type_].unused_result_bits;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(result) << unused_bits) >> unused_bits;
  }

 private:
  struct ByType {
    const KnownName* name = nullptr;
    unsigned unused_result_bits = 0;
  };

  [[gnu::always_inline]] const KnownName* numbered(const Event& event) const {
    const auto id = event[id_];
    if (!id) [[unlikely]] {
      return nullptr;
    }
    const KnownName*& name = by_number_[*id];
    if (name == nullptr) name = learn(*id);
    return name;
  }

  [[nodiscard, gnu::cold, gnu::noinline]] const KnownName* learn(std::int64_t id) const {
    return names_->syscall(spell(id), prefix_.empty() && id != -1);
  }

  [[nodiscard]] std::string spell(std::int64_t id) const {
    if (!prefix_.empty()) return std::string{prefix_} + std::to_string(id);
    const auto symbol = dumped_.find(id);
    if (symbol == dumped_.end()) return syscall_name(architecture_, id);
    // Such as "sys_exit+0x0/0x20".
    const std::string name = symbol->second.substr(0, symbol->second.find('+'));
    return name.substr(name.starts_with("sys_") ? 4 : 0);
  }

  NamePool* names_;
  std::uint32_t first_type_;
  std::vector<ByType> by_type_;
  IntegerField id_;
  std::string_view prefix_;
  std::string_view architecture_;
  std::map<std::int64_t, std::string> dumped_;
  mutable NumberMap<const KnownName*> by_number_;
};

/// ftrace and perf can record each call twice: raw, and under its name. Then only the raw events count.
struct Duplicates {
  explicit Duplicates(const Wording& wording)
      : is_raw{!wording.constant("raw").empty()}, doubles_raw{!wording.constant("doubles_raw").empty()} {}

  /// The thread that makes the call, or null to ignore the event.
  [[gnu::always_inline]] Task* caller(Tracker& tracker, const Moment& now) const {
    if (is_raw) now.kernel.has_raw_syscalls = true;
    if (doubles_raw && now.kernel.has_raw_syscalls) [[unlikely]] {
      return nullptr;
    }
    Task* const task = tracker.task_of(now);
    return task != nullptr && task->tid != 0 ? task : nullptr;
  }

  bool is_raw;
  bool doubles_raw;
};

void track_entries(const Lesson& lesson, const Wording& wording, const CallNames& names) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, names, duplicates = Duplicates{wording},
                  descriptors = Descriptors{wording.types, *tracker.world.names}](const Moment& now)
                     __attribute__((always_inline)) {
                       Task* const task = duplicates.caller(tracker, now);
                       if (task == nullptr) [[unlikely]] {
                         return;
                       }
                       task->call = {names.of(now.event), now.time, now.cpu.number};
                       task->mode = Mode::syscall;
                       task->traps = 0;
                       if (task->call.name != nullptr && task->call.name->effect != Effect::none)
                         descriptors.enter(now.event, *task);
                       tracker.update_activity(now.cpu, now.time);
                     });
}

[[gnu::always_inline]] inline bool is_whole(const Moment& now, const OpenCall& call, const KnownName* exit_name) {
  const bool stayed = !call.has_left_cpu && call.cpu == now.cpu.number;
  const bool names_differ = exit_name != call.name && exit_name != nullptr && exit_name->is_real && call.name->is_real;
  return !names_differ && call.begin >= (stayed ? now.cpu.blind_until : now.kernel.blind_until) &&
         call.begin <= now.time;
}

void track_exits(const Lesson& lesson, const Wording& wording, const CallNames& names) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(
      lesson.setup, wording, [&completed = tracker.completed] { completed.syscall.reset(); },
      [&tracker, names, duplicates = Duplicates{wording},
       descriptors = Descriptors{wording.types, *tracker.world.names},
       returned = wording.integer("result")](const Moment& now) __attribute__((always_inline)) {
        Task* const task = duplicates.caller(tracker, now);
        if (task == nullptr) [[unlikely]] {
          return;
        }
        OpenCall& call = task->call;
        if (call.name != nullptr && is_whole(now, call, names.of(now.event))) [[likely]] {
          const auto stored = now.event[returned];
          const std::int64_t result = names.as_signed(now.event, stored.value_or(0));
          const Effect effect = call.name->effect;
          const bool moves_bytes = effect <= Effect::send_file;
          tracker.completed.syscall = {
              task, call.name, call.begin, now.time, result, moves_bytes ? call.source : nullptr, call.destination};
          if (!moves_bytes && stored && result >= 0) descriptors.leave(now.event, *task, result);
        }
        call.name = nullptr;
        task->mode = Mode::user;
        tracker.update_activity(now.cpu, now.time);
      });
}

}  // namespace

void track_syscalls(const Lesson& lesson) {
  const auto dumped = lesson.read_dump(Fact::dumped_syscall);
  for (const Wording& wording : lesson.wordings) {
    if (wording.phrase->fact == Fact::syscall_entry) track_entries(lesson, wording, {lesson, wording, dumped});
    if (wording.phrase->fact == Fact::syscall_exit) track_exits(lesson, wording, {lesson, wording, dumped});
  }
}

}  // namespace tracebraid::kernel
