#pragma once

#include <array>
#include <span>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {

/// Follows what system calls do to descriptors, to name the file behind each read and write.
class Descriptors {
 public:
  /// For the entries, or the exits, of one wording.
  Descriptors(std::span<const EventType* const> types, NamePool& names);

  /// Notes in the thread's open call what its exit will need.
  void enter(const Event& event, Task& task) const;
  void leave(const Event& event, Task& task, std::int64_t result) const;
  /// The file behind a descriptor, or a name that gives only its number.
  [[nodiscard]] const KnownName* file_of(const Task& task, std::int64_t descriptor) const;

 private:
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
  bool are_raw_;
};

}  // namespace tracebraid::kernel
