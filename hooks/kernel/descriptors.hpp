#pragma once

#include <array>
#include <span>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {

/// Follows what system calls do to descriptors, to name the file behind each read and write.
class Descriptors {
 public:
  /// For the entries and exits of one machine.
  Descriptors(std::span<const EventType* const> types, NamePool& names);

  /// The descriptor of a read or a write.
  [[nodiscard]] BoundInteger first_argument(const EventType& type) const {
    return (raw_[0].exists_in(type) ? raw_[0] : descriptor_).in(type);
  }

  /// Notes in the thread's open call what its exit will need.
  [[gnu::always_inline]] void enter(const Event& event, Task& task, Effect effect,
                                    const BoundInteger& first_argument) const {
    if (effect == Effect::read) {
      task.call.source = file_of(task, static_cast<std::int32_t>(event[first_argument].value_or(-1)));
    } else if (effect == Effect::write) {
      task.call.destination = file_of(task, static_cast<std::int32_t>(event[first_argument].value_or(-1)));
    } else if (effect != Effect::none) {
      enter_rare(event, task);
    }
  }
  void leave(const Event& event, Task& task, std::int64_t result) const;
  /// The file behind a descriptor, or a name that gives only its number.
  [[nodiscard, gnu::always_inline]] const KnownName* file_of(const Task& task, std::int64_t descriptor) const {
    if (const KnownName* const file = task.bound_file(descriptor)) return file;
    const KnownName* const name = unknown_.get(descriptor);
    return name != nullptr ? name : name_unknown(descriptor);
  }

 private:
  [[nodiscard]] const KnownName* name_unknown(std::int64_t descriptor) const;
  void enter_rare(const Event& event, Task& task) const;
  /// An argument by its name, where the tracer names them, or else by its place.
  [[nodiscard]] std::int64_t argument(const Event& event, const IntegerField& named, std::size_t place) const;

  NamePool* names_;
  const KnownName* socket_;
  const KnownName* pipe_;
  mutable NumberMap<const KnownName*> unknown_;
  IntegerField descriptor_, output_, flags_, command_, value_;
  TextField path_;
  std::array<IntegerField, 3> raw_;
  std::array<IntegerField, 2> pair_;
};

}  // namespace tracebraid::kernel
