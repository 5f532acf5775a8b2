#include "hooks/kernel/events/bindings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <tracebraid/cursor.hpp>

namespace tracebraid::kernel {
namespace {

using namespace std::string_view_literals;

Follow topic_of(Fact fact) {
  using enum Fact;
  switch (fact) {
    case syscall_entry:
    case syscall_exit:
    case trap_entry:
    case trap_exit:
      return Follow::syscalls;
    case file_open:
    case file_close:
    case file_use:
    case dumped_file:
      return Follow::files;
    case interrupt_entry:
    case interrupt_exit:
    case timer_entry:
    case timer_exit:
      return Follow::interrupts;
    case block_issue:
    case block_complete:
      return Follow::requests;
    case dumped_syscall:
    case dumped_interrupt:
    case packet_sent:
    case packet_received:
    case other:
      return Follow::nothing;
    default:
      return Follow::threads;
  }
}

bool is_call(const BoundMapping& bound) {
  return bound.mapping->fact == Fact::syscall_entry || bound.mapping->fact == Fact::syscall_exit;
}

std::pair<int, int> version_of(std::string_view release) {
  std::pair version{0, 0};
  const char* const dot = std::from_chars(release.begin(), release.end(), version.first).ptr;
  if (dot != release.end()) std::from_chars(dot + 1, release.end(), version.second);
  return version;
}

/// The names that a state dump gives to numbers. It is read ahead, since it is written while events already occur.
std::map<std::int64_t, std::string> read_dump(const TraceSet& traces, std::span<const BoundMapping> mappings,
                                              Fact fact) {
  std::map<std::int64_t, std::string> names;
  for (const BoundMapping& bound : mappings) {
    if (bound.mapping->fact != fact) continue;
    const EventType& type = *bound.types.front();
    for (const Tracefile& tracefile : type.trace->tracefiles) {
      const bool may_hold_it = type.name.starts_with(tracefile.channel) || tracefile.channel.starts_with("control/");
      if (!tracefile.is_state_dump || !may_hold_it) continue;
      for (const Event& event : Cursor{traces, tracefile}) {
        if (const auto number = event[bound[Number::id]]) names.emplace(*number, event[bound[Text::name]].value_or(""));
      }
    }
  }
  return names;
}

/// A trace declares a thousand other calls, in which no argument need be sought.
CallFields call_fields(std::span<const BoundMapping> mappings) {
  std::vector<const EventType*> entries;
  std::vector<const EventType*> exits;
  std::vector<const EventType*> numbered;
  for (const BoundMapping& bound : mappings) {
    const bool is_entry = bound.mapping->fact == Fact::syscall_entry;
    for (std::size_t index = 0; is_call(bound) && index < bound.types.size(); ++index) {
      if (bound.stems[index].empty() && is_entry) numbered.push_back(bound.types[index]);
      if (effect_of(bound.stems[index]) != Effect::none) (is_entry ? entries : exits).push_back(bound.types[index]);
    }
  }
  CallFields fields{
      .descriptor = {entries, std::array{"fd"sv, "fd_in"sv, "in_fd"sv, "oldfd"sv, "fildes"sv}},
      .output = {entries, std::array{"fd_out"sv, "out_fd"sv}},
      .last_descriptor = {entries, "max_fd"},
      .flags = {entries, std::array{"flags"sv, "clone_flags"sv, "type"sv}},
      .command = {entries, "cmd"},
      .value = {entries, "arg"},
      .address = {entries, "uaddr"},
      .operation = {entries, "op"},
      .path = {entries, std::array{"filename"sv, "pathname"sv}},
      .pair = {{{exits, std::array{"fildes[0]"sv, "socket[0]"sv}}, {exits, std::array{"fildes[1]"sv, "socket[1]"sv}}}},
      .by_place = {}};
  for (std::size_t place = 0; place < Arguments::most; ++place)
    fields.by_place[place] = {numbered, fmt::format("args[{}]", place)};
  return fields;
}

}  // namespace

Bindings::Bindings(TraceSet read)
    : traces{std::move(read)},
      machine_by_trace(traces.traces().size()),
      by_type(traces.types().size()),
      sources(traces.tracefiles().size()),
      own_tid{traces.types(), std::array{"$ctx.tid"sv, "common_pid"sv}} {
  std::vector<const EventType*> without_cpu;
  std::vector<const EventType*> with_flags;
  for (const Trace& trace : traces.traces()) {
    const auto span = is_kernel_trace(trace) ? traces.span(trace) : std::nullopt;
    if (!span) continue;
    add_machine(trace, *span);
    if (std::ranges::all_of(trace.tracefiles, [](const Tracefile& file) { return file.cpu.has_value(); })) continue;
    for (const EventType& type : trace.types) without_cpu.push_back(&type);
  }
  for (const Fact fact : {Fact::wakeup, Fact::block_complete})
    std::ranges::copy(types_of(fact), std::back_inserter(with_flags));
  std::vector<const EventType*> with_variants;
  std::ranges::copy_if(traces.types(), std::back_inserter(with_variants),
                       [this](const EventType* type) { return by_type[type->index].variants != nullptr; });
  payload_cpu = {without_cpu, "perf_cpu"};
  interrupt_flags = {with_flags, "common_flags"};
  sub_id = {with_variants, "event_sub_id"};
  pair_user_space();
  for (MachineBinding& machine : machines) machine.coverage = survey(*this, machine);
}

void Bindings::add_machine(const Trace& trace, TimeRange span) {
  const std::string host = trace.host.empty() ? trace.path.filename().string() : trace.host;
  const auto namesakes = std::ranges::count_if(
      machines, [&host](const Machine& other) { return other.host == host || other.host.starts_with(host + "#"); });
  MachineBinding& machine = machines.emplace_back();
  machine.host = namesakes == 0 ? host : fmt::format("{}#{}", host, namesakes + 1);
  machine.trace = &trace;
  machine.index = static_cast<std::uint32_t>(machines.size() - 1);
  machine.span = span;
  machine.kernel_version = version_of(trace.property("kernel_release"));
  for (const auto& [tid, name] : trace.thread_names) machine.saved_names.emplace(tid, name);
  machine.saved_processes.insert(trace.thread_processes.begin(), trace.thread_processes.end());
  public_machines.push_back(&machine);
  machine_by_trace[trace.index] = &machine;

  BoundMappings bound = bind_mappings(trace);
  std::ranges::move(bound.complaints, std::back_inserter(complaints));
  const auto& mappings = mappings_.emplace_back(std::move(bound.all));
  add_sources(machine);
  bind_types(machine, mappings);
  bind_calls(machine, mappings);
  bind_interrupts(machine, mappings);
}

void Bindings::add_sources(MachineBinding& machine) {
  std::map<std::string_view, std::uint32_t> channels;
  std::map<unsigned, std::uint32_t> places;
  for (const Tracefile& tracefile : machine.trace->tracefiles) {
    // A file that says when it was being written was recorded, even if its CPU did nothing.
    if (tracefile.cpu && (!tracefile.blocks.empty() || tracefile.recorded != TimeRange{})) {
      machine.recorded_cpus.resize(
          std::max<std::size_t>(machine.recorded_cpus.size(), *tracefile.cpu + std::size_t{1}));
      machine.recorded_cpus[*tracefile.cpu] = true;
    }
    if (tracefile.blocks.empty()) continue;
    sources[tracefile.rank].channel = channels.emplace(tracefile.channel, channels.size() + 1).first->second;
    if (!tracefile.cpu) continue;
    const auto [place, is_new] = places.emplace(*tracefile.cpu, cpus.size());
    if (is_new) cpus.push_back({machine.index, tracefile.cpu});
    sources[tracefile.rank].cpu = place->second;
  }
  machine.no_cpu = static_cast<std::uint32_t>(cpus.size());
  cpus.push_back({machine.index, std::nullopt});
}

void Bindings::bind_types(MachineBinding& machine, std::span<const BoundMapping> mappings) {
  for (const EventType& type : machine.trace->types) {
    Binding& binding = by_type[type.index];
    binding.machine = machine.index;
    binding.programs_are_32_bit = machine.trace->programs_are_32_bit;
    binding.has_tid = binding.shows_own_work = own_tid.exists_in(type);
    binding.tid = own_tid.in(type);
  }
  const bool has_channels = std::ranges::any_of(
      machine.trace->tracefiles, [this](const Tracefile& tracefile) { return sources[tracefile.rank].channel > 1; });
  std::map<std::string_view, std::uint32_t> name_numbers;
  std::map<std::uint32_t, std::vector<Binding>*> variants;
  for (const BoundMapping& bound : mappings) {
    const Fact fact = bound.mapping->fact;
    for (const EventType* type : bound.types) {
      types_by_fact_[static_cast<std::size_t>(fact)].push_back(type);
      Binding& binding = by_type[type->index];
      binding.fact = fact;
      binding.topic = topic_of(fact);
      binding.fields = &bound;
      if (fact == Fact::fork) machine.forks_tell_process &= bound[Number::other_process].exists_in(*type);
      binding.id = bound[Number::id].in(*type);
      // LTT, whose names start with their channel, records no event in two.
      binding.may_repeat = binding.needs_care = has_channels && type->name.find('.') == std::string::npos;
      if (binding.may_repeat) binding.name_number = name_numbers.emplace(type->name, name_numbers.size()).first->second;
      if (!bound.mapping->sub_id) continue;
      auto*& list = variants[type->index];
      if (list == nullptr) list = &variants_.emplace_back();
      list->push_back(binding);
      binding.variants = list;
      binding.topic = Follow::threads;
      binding.needs_care = true;
    }
  }
  // A filter on threads lets through each scheduler event that names one of them, whoever made it.
  for (const EventType& type : machine.trace->types) {
    if (type.name.find("sched_") != std::string::npos) by_type[type.index].shows_own_work = false;
  }
}

std::array<const SyscallNumbers*, 2> Bindings::numbers_for(const MachineBinding& machine, const BoundMapping& bound,
                                                           std::span<const BoundMapping> mappings) {
  const std::string_view architecture = machine.trace->architecture;
  const bool is_known = knows_syscalls_of(architecture);
  const CallForm form = bound.mapping->form;
  if (form == CallForm::unknown || form == CallForm::compat_unknown) {
    // Where LTTng names no call at all, as on RISC-V, its numbers are named as raw ones are.
    const bool names_none = std::ranges::none_of(mappings, [](const BoundMapping& other) {
      return other.mapping->fact == Fact::syscall_entry && !other.stems.front().empty();
    });
    const bool is_compat = form == CallForm::compat_unknown;
    const std::string_view table = is_compat ? compat_architecture(architecture) : architecture;
    const auto* const numbers =
        &numbers_.emplace_back(names, names_none && is_known ? table : "", is_compat ? "compat_unknown_" : "unknown_");
    return {numbers, numbers};
  }

  auto listed = read_dump(traces, mappings, Fact::dumped_syscall);
  for (const EventType* type : bound.types) {
    const FieldType* const id = bound.type_of(*type, Number::id);
    if (id == nullptr || !id->labels) continue;
    for (const Label& label : *id->labels) listed.emplace(label.values.front().low, label.name);
  }
  const std::string prefix = is_known ? "unknown_" : "";
  const auto* const compat = &numbers_.emplace_back(names, compat_architecture(architecture), prefix);
  if (machine.trace->programs_are_32_bit && architecture != "x86_64") return {compat, compat};
  const auto* const native = &numbers_.emplace_back(names, architecture, prefix, std::move(listed));
  return {native, form == CallForm::raw && architecture == "x86_64" ? compat : native};
}

void Bindings::bind_calls(MachineBinding& machine, std::span<const BoundMapping> mappings) {
  machine.calls = call_fields(mappings);
  for (const BoundMapping& bound : mappings) {
    if (!is_call(bound)) continue;
    // Lines of text that share a name can have different fields, so each type is asked.
    const auto has_id = [&bound](const EventType* type) { return bound[Number::id].exists_in(*type); };
    const auto numbers = std::ranges::any_of(bound.types, has_id) ? numbers_for(machine, bound, mappings)
                                                                  : std::array<const SyscallNumbers*, 2>{};
    for (std::size_t index = 0; index < bound.types.size(); ++index) {
      const EventType& type = *bound.types[index];
      Binding& binding = by_type[type.index];
      binding.form = bound.mapping->form;
      if (has_id(&type)) binding.numbers = numbers;
      if (!bound.stems[index].empty()) binding.call = names.syscall(bound.stems[index]);
      if (binding.fact == Fact::syscall_entry) {
        binding.value = (binding.call == nullptr ? machine.calls.by_place[0] : machine.calls.descriptor).in(type);
        continue;
      }
      binding.value = bound[Number::result].in(type);
      const FieldType* const stored = bound.type_of(type, Number::result);
      if (stored != nullptr && !stored->is_signed && stored->size_bits != 0)
        binding.result_sign = std::uint64_t{1} << (stored->size_bits - 1);
    }
  }
}

void Bindings::bind_interrupts(MachineBinding& machine, std::span<const BoundMapping> mappings) {
  for (const auto& [number, name] : read_dump(traces, mappings, Fact::dumped_interrupt))
    machine.interrupt_names[number] = names.get(name);
  std::set<std::pair<Family, std::string_view>> exits;
  for (const BoundMapping& bound : mappings) {
    if (bound.mapping->fact != Fact::interrupt_exit && bound.mapping->fact != Fact::timer_exit) continue;
    for (const std::string& stem : bound.stems) exits.emplace(bound.mapping->family, stem);
  }
  for (const BoundMapping& bound : mappings) {
    if (bound.mapping->fact != Fact::interrupt_entry && bound.mapping->fact != Fact::timer_entry) continue;
    for (std::size_t index = 0; index < bound.types.size(); ++index) {
      Binding& binding = by_type[bound.types[index]->index];
      binding.opens_interrupt = exits.contains({bound.mapping->family, bound.stems[index]});
      if (bound.mapping->family == Family::vector) binding.interrupt = names.get(bound.stems[index]);
    }
  }
}

void Bindings::bind_arguments() {
  if (std::exchange(has_arguments_, true)) return;
  for (const EventType* type : types_of(Fact::syscall_entry)) {
    Binding& binding = by_type[type->index];
    if (binding.call == nullptr || type->payload == nullptr) continue;
    NamedArguments& arguments = arguments_.emplace_back();
    for (const FieldType& field : type->payload->members) {
      const bool is_own_number = field.name == "nr" || field.name.ends_with("syscall_nr");
      if (!field.is_integral() || field.hidden || is_own_number || arguments.fields.size() == Arguments::most) continue;
      arguments.names[arguments.fields.size()] = field.name;
      arguments.bound.push_back(arguments.fields.emplace_back(std::span{&type, 1}, "$payload." + field.name).in(*type));
    }
    binding.arguments = &arguments;
  }
}

void Bindings::pair_user_space() {
  for (const Trace& trace : traces.traces()) {
    if (!trace.user_space) continue;
    const auto same_host =
        std::ranges::find(machines, trace.host, [](const Machine& machine) { return machine.trace->host; });
    // In a container the host's name differs from the kernel's, but the clock is the same.
    const auto same_clock = std::ranges::find(machines, trace.clock.identity,
                                              [](const Machine& machine) { return machine.trace->clock.identity; });
    const auto found = same_clock != machines.end() && !trace.clock.identity.empty() ? same_clock : same_host;
    if (found != machines.end()) machine_by_trace[trace.index] = &*found;
  }
}

}  // namespace tracebraid::kernel
