#include <fmt/core.h>

#include <algorithm>

#include "hooks/kernel/state/track_syscalls.hpp"

// What system calls do beyond taking time: mostly to descriptors, which name the file behind each read and write.

namespace tracebraid::kernel {
namespace {

constexpr std::int64_t close_on_exec = 0x80000;

/// An argument by its name, where the tracer names them, or else by its place.
std::int64_t argument(const Event& event, const CallFields& fields, const IntegerField& named, std::size_t place) {
  const auto raw = event[fields.by_place[place]];
  return raw ? *raw : event[named].value_or(-1);
}

/// The upper half of a register that holds an `int` can be anything.
std::int64_t small_argument(const Event& event, const CallFields& fields, const IntegerField& named,
                            std::size_t place) {
  return static_cast<std::int32_t>(argument(event, fields, named, place));
}

/// `socket` has them in its type, `accept4` in its last argument, and `accept` has none.
std::int64_t socket_flags(const Event& event, const CallFields& fields, const ParameterNames& parameters) {
  for (std::size_t place = 0; place < parameters.size(); ++place) {
    if (parameters[place] != "type" && parameters[place] != "flags") continue;
    if (const auto raw = event[fields.by_place[place]]) return *raw;
  }
  return event[fields.flags].value_or(0);
}

bool is_futex_wait(std::int64_t operation) {
  // WAIT, LOCK_PI, WAIT_BITSET, WAIT_REQUEUE_PI and LOCK_PI2. The higher bits are flags.
  constexpr std::array<std::int64_t, 5> waits{0, 6, 9, 11, 13};
  return std::ranges::count(waits, operation & 127) != 0;
}

}  // namespace

const Name* Tracker::unknown_file(std::int64_t descriptor) {
  const bool is_small = static_cast<std::uint64_t>(descriptor) < unknown_files_.size();
  const Name*& name = is_small ? unknown_files_[descriptor] : large_unknown_files_[descriptor];
  if (name == nullptr)
    name = bindings_->names.get(descriptor < 0 ? "unknown" : fmt::format("unknown (fd {})", descriptor), false);
  return name;
}

TableId Tracker::add_table(FileTable descriptors) {
  if (state_.free_tables.empty()) {
    state_.free_tables.push_back(static_cast<TableId>(state_.tables.size()));
    state_.tables.emplace_back();
  }
  const TableId id = state_.free_tables.back();
  state_.free_tables.pop_back();
  state_.tables[id].descriptors = std::move(descriptors);
  return id;
}

void Tracker::use_table(Task& task, TableId table) {
  if (table != none) ++state_.tables[table].users;
  const TableId old = std::exchange(task.files, table);
  if (old == none || --state_.tables[old].users != 0) return;
  state_.tables[old] = {};
  state_.free_tables.push_back(old);
}

FileTable& Tracker::table_of(Task& task) {
  if (task.files == none) use_table(task, add_table({}));
  return state_.tables[task.files].descriptors;
}

void Tracker::record_arguments(const EventContext& now, Task& task) const {
  Arguments& arguments = task.arguments = {};
  const auto read_all = [&](const auto& fields) {
    std::uint8_t count = 0;
    for (const auto& field : fields) {
      if (const auto value = now.event[field]) arguments.values[count++] = *value;
    }
    arguments.count = count;
  };
  if (const NamedArguments* const named = now.binding.arguments) {
    read_all(named->bound);
    arguments.names = &named->names;
  } else {
    read_all(binding_of(task.machine).calls.by_place);
    if (task.call.name != nullptr) arguments.names = task.call.name->parameters;
  }
}

void Tracker::enter_rare_call(const EventContext& now, Task& task) {
  const CallFields& fields = binding_of(task.machine).calls;
  const Event& event = now.event;
  OpenCall& call = task.call;
  const Effect effect = call.name->effect;
  if (concerns_files(effect) && !follows_files_) return;
  if (is_deferred(effect)) {
    defer(now, task);
  } else if (effect == Effect::futex) {
    const std::int64_t address = argument(event, fields, fields.address, 0);
    if (address != -1 && is_futex_wait(argument(event, fields, fields.operation, 1))) call.futex = address;
  } else if (effect == Effect::close) {
    // The descriptor is gone even if the call fails.
    if (task.files != none) table_of(task).set(first_descriptor(event, now.binding), {});
  } else {
    call.source = file_of(task, small_argument(event, fields, fields.descriptor, effect == Effect::copy ? 0 : 1));
    call.destination = file_of(task, small_argument(event, fields, fields.output, effect == Effect::copy ? 2 : 0));
  }
}

void Tracker::defer(const EventContext& now, Task& task) {
  const CallFields& fields = binding_of(task.machine).calls;
  const Event& event = now.event;
  const Effect effect = task.call.name->effect;
  DeferredCall& given = task.deferred;
  given.reset();
  given.name = task.call.name;
  given.begin = now.time;
  switch (effect) {
    case Effect::open:
      if (const auto path = event[fields.path]) {
        given.path = *path;
        given.has_path = true;
      }
      [[fallthrough]];
    case Effect::pipe:
    case Effect::socket_pair:
      given.flags = event[fields.flags].value_or(0);
      break;
    case Effect::socket:
      given.flags = socket_flags(event, fields, *given.name->parameters);
      break;
    case Effect::clone:
      given.flags = argument(event, fields, fields.flags, 0);
      break;
    case Effect::close_range:
      given.descriptor = small_argument(event, fields, fields.descriptor, 0);
      given.command = small_argument(event, fields, fields.last_descriptor, 1);
      given.flags = small_argument(event, fields, fields.flags, 2);
      break;
    case Effect::fcntl:
      given.command = small_argument(event, fields, fields.command, 1);
      [[fallthrough]];
    case Effect::dup:
    case Effect::dup3:
      given.descriptor = first_descriptor(event, now.binding);
      if (const Descriptor* const bound = find_descriptor(task, given.descriptor)) given.file = bound->file;
      if (effect != Effect::dup)
        given.flags = small_argument(event, fields, effect == Effect::fcntl ? fields.value : fields.flags, 2);
      break;
    default:
      break;
  }
}

const SyscallName* Tracker::end_deferred(const EventContext& now, Task& task, const SyscallName* exit_name,
                                         std::int64_t result) {
  const DeferredCall& given = task.deferred;
  if (given.name->effect == Effect::exec && may_change_numbering(now.event, now.binding, task.is_32_bit)) {
    set_numbering(task, !task.is_32_bit);
    exit_name = given.name;
  }
  const bool is_named = exit_name != nullptr && exit_name->is_real;
  if (is_named && !is_deferred(exit_name->effect)) return exit_name;
  const bool succeeded = result >= 0 && now.event[now.binding.value];
  if (succeeded && given.name == (is_named ? exit_name : task.call.name)) change_descriptors(now, task, result);
  task.deferred.reset();
  return exit_name;
}

void Tracker::change_descriptors(const EventContext& now, Task& task, std::int64_t result) {
  constexpr std::int64_t duplicate = 0;
  constexpr std::int64_t set_descriptor_flags = 2;
  constexpr std::int64_t duplicate_closing = 1030;
  constexpr std::int64_t range_unshares = 2;
  constexpr std::int64_t range_closes_on_exec = 4;
  const DeferredCall& given = task.deferred;
  const Effect effect = given.name->effect;
  const bool closes = (given.flags & close_on_exec) != 0;
  const auto bind = [&](std::int64_t descriptor, FileReference file, bool closes_on_exec) {
    if (file || task.files != none) table_of(task).set(descriptor, {std::move(file), closes_on_exec, given.begin});
  };

  if (effect == Effect::open) bind(result, given.has_path ? FileReference::to(given.path) : FileReference{}, closes);
  // dup2 of a descriptor onto itself does nothing, so it leaves the flag too.
  if ((effect == Effect::dup || effect == Effect::dup3) && result != given.descriptor) bind(result, given.file, closes);
  if (effect == Effect::socket) bind(result, socket_, closes);
  if (effect == Effect::fcntl && (given.command == duplicate || given.command == duplicate_closing))
    bind(result, given.file, given.command == duplicate_closing);
  if (effect == Effect::fcntl && given.command == set_descriptor_flags)
    bind(given.descriptor, given.file, (given.flags & 1) != 0);
  if (effect == Effect::close_range && task.files != none) {
    if ((given.flags & range_unshares) != 0) use_table(task, add_table(table_of(task)));
    table_of(task).close_range(static_cast<std::uint32_t>(given.descriptor), static_cast<std::uint32_t>(given.command),
                               (given.flags & range_closes_on_exec) != 0);
  }
  if (effect != Effect::pipe && effect != Effect::socket_pair) return;
  for (const IntegerField& end : binding_of(task.machine).calls.pair) {
    if (const auto descriptor = now.event[end]) bind(*descriptor, effect == Effect::pipe ? pipe_ : socket_, closes);
  }
}

void Tracker::list_file(const EventContext& now) {
  Descriptor descriptor{FileReference::to(now[Text::name].value_or("")),
                        (now[Number::flags].value_or(0) & close_on_exec) != 0, now.time};
  const std::int64_t number = now[Number::descriptor].value_or(0);
  const auto address = now[Number::file_table];
  if (!address) {
    table_of(task(now.cpu, now[Number::process].value_or(0))).set(number, std::move(descriptor));
    return;
  }
  const auto [entry, is_new] = machine_of(now.cpu).dumped_tables.try_emplace(*address, none);
  if (is_new) {
    entry->second = add_table({});
    ++state_.tables[entry->second].users;
  }
  state_.tables[entry->second].descriptors.set(number, std::move(descriptor));
}

/// LTT has events of their own for these, inside the system call.
void Tracker::file_event(const EventContext& now) {
  Task* const task = task_of(now);
  const std::int64_t number = now[Number::descriptor].value_or(-1);
  if (task == nullptr || number < 0) return;
  OpenCall& call = task->call;
  const Effect effect = call.name != nullptr ? call.name->effect : Effect::none;
  if (now.binding.fact == Fact::file_use) {
    if (effect == Effect::read) call.source = file_of(*task, number);
    if (effect == Effect::write) call.destination = file_of(*task, number);
    return;
  }
  const auto path = now[Text::name];
  table_of(*task).set(number, {path ? FileReference::to(*path) : FileReference{}, false, now.time});
  if (effect == Effect::open) task->deferred.reset();
}

}  // namespace tracebraid::kernel
