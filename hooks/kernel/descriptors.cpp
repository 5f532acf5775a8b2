#include "hooks/kernel/descriptors.hpp"

#include <fmt/core.h>

namespace tracebraid::kernel {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t close_on_exec = 0x80000;
constexpr std::int64_t duplicate = 0;
constexpr std::int64_t set_descriptor_flags = 2;
constexpr std::int64_t duplicate_closing = 1030;

void bind(const Event& event, Task& task, std::int64_t descriptor, const KnownName* file, bool closes_on_exec) {
  if (file != nullptr) {
    task.file_table()[descriptor] = {file, closes_on_exec, event.time()};
  } else if (task.files && task.files->get(descriptor).file != nullptr) {
    (*task.files)[descriptor] = {};
  }
}

void apply_fcntl(const Event& event, Task& task, std::int64_t result) {
  const Arguments& given = task.arguments;
  if (given.command == duplicate || given.command == duplicate_closing)
    bind(event, task, result, given.file, given.command == duplicate_closing);
  if (given.command == set_descriptor_flags) bind(event, task, given.descriptor, given.file, (given.flags & 1) != 0);
}

void track_dump(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(
      lesson.setup, wording,
      [&tracker, table = wording.integer("table"), process = wording.integer("process"), fd = wording.integer("fd"),
       name = wording.text("name"), flags = wording.integer("flags")](const Moment& now) {
        const Descriptor descriptor{tracker.world.names->get(now.event[name].value_or("")),
                                    (now.event[flags].value_or(0) & close_on_exec) != 0, now.time};
        const std::int64_t number = now.event[fd].value_or(0);
        if (const auto address = now.event[table]) {
          auto& files = now.kernel.dumped_tables[*address];
          if (!files) files = std::make_shared<FileTable>();
          (*files)[number] = descriptor;
        } else {
          tracker.task(now, now.event[process].value_or(0)).file_table()[number] = descriptor;
        }
      });
}

/// LTT has events of their own for these, inside the system call.
void track_file_events(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, fact = wording.phrase->fact, fd = wording.integer("fd"), name = wording.text("name"),
                  descriptors = Descriptors{{}, *tracker.world.names}](const Moment& now) {
                   Task* const task = tracker.task_of(now);
                   const std::int64_t number = now.event[fd].value_or(-1);
                   if (task == nullptr || number < 0) return;
                   OpenCall& call = task->call;
                   const Effect effect = call.name != nullptr ? call.name->effect : Effect::none;
                   if (fact == Fact::file_use) {
                     if (effect == Effect::read || effect == Effect::write)
                       (effect == Effect::read ? call.source : call.destination) = descriptors.file_of(*task, number);
                     return;
                   }
                   const KnownName* const file =
                       fact == Fact::file_open ? tracker.world.names->get(now.event[name].value_or("")) : nullptr;
                   bind(now.event, *task, number, file, false);
                   if (effect == Effect::open) task->arguments.file = file;
                 });
}

}  // namespace

Descriptors::Descriptors(std::span<const EventType* const> types, NamePool& names)
    : names_{&names},
      socket_{names.get("socket")},
      pipe_{names.get("pipe")},
      descriptor_{types, std::array{"fd"sv, "fd_in"sv, "in_fd"sv, "oldfd"sv, "fildes"sv}},
      output_{types, std::array{"fd_out"sv, "out_fd"sv}},
      flags_{types, std::array{"flags"sv, "clone_flags"sv, "type"sv}},
      command_{types, "cmd"},
      value_{types, "arg"},
      path_{types, std::array{"filename"sv, "pathname"sv}},
      raw_{{{types, "args[0]"}, {types, "args[1]"}, {types, "args[2]"}}},
      pair_{{{types, std::array{"fildes[0]"sv, "socket[0]"sv}}, {types, std::array{"fildes[1]"sv, "socket[1]"sv}}}} {}

std::int64_t Descriptors::argument(const Event& event, const IntegerField& named, std::size_t place) const {
  const auto raw = event[raw_[place]];
  return static_cast<std::int32_t>(raw ? *raw : event[named].value_or(-1));
}

const KnownName* Descriptors::name_unknown(std::int64_t descriptor) const {
  return unknown_[descriptor] = names_->get(descriptor < 0 ? "unknown" : fmt::format("unknown (fd {})", descriptor));
}

void Descriptors::enter_rare(const Event& event, Task& task) const {
  OpenCall& call = task.call;
  Arguments& given = task.arguments = {};
  switch (call.name->effect) {
    case Effect::copy:
    case Effect::send_file:
      call.source = file_of(task, argument(event, descriptor_, call.name->effect == Effect::copy ? 0 : 1));
      call.destination = file_of(task, argument(event, output_, call.name->effect == Effect::copy ? 2 : 0));
      break;
    case Effect::open:
      if (const auto path = event[path_]) given.file = names_->get(*path);
      [[fallthrough]];
    case Effect::socket:
    case Effect::pipe:
    case Effect::socket_pair:
      given.flags = event[flags_].value_or(0);
      break;
    case Effect::clone:
      given.flags = std::max<std::int64_t>(argument(event, flags_, 0), 0);
      break;
    case Effect::fcntl:
      given.command = argument(event, command_, 1);
      [[fallthrough]];
    case Effect::dup:
    case Effect::dup3:
      given.descriptor = argument(event, descriptor_, 0);
      given.file = task.bound_file(given.descriptor);
      given.flags = call.name->effect == Effect::dup
                        ? 0
                        : argument(event, call.name->effect == Effect::fcntl ? value_ : flags_, 2);
      break;
    case Effect::close:
      bind(event, task, argument(event, descriptor_, 0), nullptr, false);
      break;
    default:
      break;
  }
}

void Descriptors::leave(const Event& event, Task& task, std::int64_t result) const {
  const Arguments& given = task.arguments;
  const Effect effect = task.call.name->effect;
  const bool closes = (given.flags & close_on_exec) != 0;
  if (effect == Effect::open || effect == Effect::dup || effect == Effect::dup3)
    bind(event, task, result, given.file, closes);
  if (effect == Effect::socket) bind(event, task, result, socket_, closes);
  if (effect == Effect::fcntl) apply_fcntl(event, task, result);
  if (effect != Effect::pipe && effect != Effect::socket_pair) return;
  for (const IntegerField& end : pair_) {
    if (const auto descriptor = event[end])
      bind(event, task, *descriptor, effect == Effect::pipe ? pipe_ : socket_, closes);
  }
}

void track_files(const Lesson& lesson) {
  for (const Wording& wording : lesson.wordings) {
    const Fact fact = wording.phrase->fact;
    if (fact == Fact::dumped_file) track_dump(lesson, wording);
    if (fact == Fact::file_open || fact == Fact::file_close || fact == Fact::file_use)
      track_file_events(lesson, wording);
  }
}

}  // namespace tracebraid::kernel
