#include <algorithm>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {
namespace {

/// Deeper than any kernel nests. Beyond it, the exits are not being recorded.
constexpr std::size_t most_open = 64;

Family family_of(const Wording& wording) {
  if (wording.constant("family") == "soft") return Family::soft;
  return wording.constant("family") == "vector" ? Family::vector : Family::device;
}

class InterruptNames {
 public:
  InterruptNames(const Lesson& lesson, const Wording& wording)
      : names_{lesson.tracker.world.names.get()}, family_{family_of(wording)}, own_{wording.text("name")} {
    for (std::size_t index = 0; index < wording.types.size() && family_ == Family::vector; ++index) {
      known_[wording.types[index]->index] = names_->get(wording.stems[index]);
    }
    if (family_ != Family::device) return;
    for (const auto& [number, name] : lesson.read_dump(Fact::dumped_interrupt)) known_[number] = names_->get(name);
  }

  const KnownName* of(const Event& event, std::int64_t number) const {
    if (const auto own = event[own_]) return names_->get(*own);
    const KnownName*& name = known_[family_ == Family::vector ? event.type_index() : number];
    if (name == nullptr) name = names_->get(family_ == Family::soft ? softirq_name(number) : std::to_string(number));
    return name;
  }

 private:
  NamePool* names_;
  Family family_;
  TextField own_;
  mutable NumberMap<const KnownName*> known_;  ///< By number; a vector's by event type.
};

void track_entries(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, family = family_of(wording), field = wording.integer("number"),
                  names = InterruptNames{lesson, wording}](const Moment& now) {
                   if (!now.cpu.is_real) return;
                   const std::int64_t number = now.event[field].value_or(0);
                   auto& open = now.cpu.interrupts;
                   std::erase_if(open, [&](const OpenInterrupt& other) {
                     return other.family == family && other.number == number;
                   });
                   if (open.size() == most_open) open.erase(open.begin());
                   open.emplace_back(family, number, names.of(now.event, number), now.time,
                                     now.cpu.current != nullptr ? now.cpu.current->tid : -1);
                   tracker.update_activity(now.cpu, now.time);
                 });
}

void track_exits(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(
      lesson.setup, wording, [&completed = tracker.completed] { completed.interrupt.reset(); },
      [&tracker, family = family_of(wording), field = wording.integer("number")](const Moment& now) {
        // LTT's exits have no number: they end the innermost.
        const auto number = now.event[field];
        auto& open = now.cpu.interrupts;
        const auto entry = std::find_if(open.rbegin(), open.rend(), [&](const OpenInterrupt& one) {
          return one.family == family && one.number == number.value_or(one.number);
        });
        if (entry == open.rend()) return;
        if (entry->begin <= now.time) {
          tracker.completed.interrupt.emplace(&now.kernel, now.cpu.number, family == Family::soft, entry->number,
                                              entry->name, entry->begin, now.time);
        }
        open.erase(std::next(entry).base());
        tracker.update_activity(now.cpu, now.time);
      });
}

void track_traps(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, step = wording.phrase->fact == Fact::trap_entry ? 1 : -1](const Moment& now) {
                   constexpr int most_traps = 8;
                   if (Task* const task = now.cpu.current)
                     task->traps = static_cast<std::uint8_t>(std::clamp(task->traps + step, 0, most_traps));
                   tracker.update_activity(now.cpu, now.time);
                 });
}

}  // namespace

void track_interrupts(const Lesson& lesson) {
  for (const Wording& wording : lesson.wordings) {
    const Fact fact = wording.phrase->fact;
    if (fact == Fact::interrupt_entry) track_entries(lesson, wording);
    if (fact == Fact::interrupt_exit) track_exits(lesson, wording);
    if (fact == Fact::trap_entry || fact == Fact::trap_exit) track_traps(lesson, wording);
  }
}

}  // namespace tracebraid::kernel
