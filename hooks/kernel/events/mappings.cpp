#include "hooks/kernel/events/mappings.hpp"

// Plain event names are LTTng's, ftrace's and perf's. Dotted ones are LTT's: "core." in 2.2 and in the prototype.

namespace tracebraid::kernel {
namespace {

using Mappings = std::vector<EventMapping>;
using N = Number;

template <class Meaning>
FieldMapping<Meaning> must(Meaning meaning, std::string_view path, std::string_view other_path = {}) {
  return {meaning, {path, other_path}, true};
}

template <class Meaning>
FieldMapping<Meaning> may(Meaning meaning, std::string_view path, std::string_view other_path = {}) {
  return {meaning, {path, other_path}, false};
}

void add_scheduling(Mappings& all) {
  constexpr int lttng_offset = 100;
  for (const bool is_lttng : {true, false}) {
    const std::string_view tid = is_lttng ? "$payload.tid" : "$payload.pid";
    const int offset = is_lttng ? lttng_offset : 0;
    all.push_back(
        {.fact = Fact::context_switch,
         .events = {"sched_switch"},
         .numbers = {must(N::tid, is_lttng ? "prev_tid" : "prev_pid"),
                     must(N::other_tid, is_lttng ? "next_tid" : "next_pid"), may(N::state, "prev_state"),
                     may(N::process, "$ctx.pid"), may(N::priority, "prev_prio"), may(N::other_priority, "next_prio")},
         .texts = {may(Text::name, "prev_comm"), may(Text::other_name, "next_comm")},
         .priority_offset = offset});
    EventMapping wake{
        .fact = Fact::wakeup,
        .events = {"sched_waking"},
        .numbers = {must(N::tid, tid), may(N::priority, "prio"), may(N::cpu, "target_cpu"), may(N::success, "success")},
        .texts = {may(Text::name, "comm")},
        .step = WakeStep::waking,
        .priority_offset = offset};
    all.push_back(wake);
    wake.events = {"sched_wakeup", "sched_wakeup_new"};
    wake.step = WakeStep::wakeup;
    all.push_back(wake);
    all.push_back({.fact = Fact::migration,
                   .events = {"sched_migrate_task"},
                   .numbers = {must(N::tid, tid), must(N::cpu, "dest_cpu"), may(N::other_cpu, "orig_cpu")},
                   .is_guess = true});
  }
  all.push_back({Fact::context_switch,
                 {"perf_switch_record"},
                 {must(N::tid, "prev_pid"), must(N::other_tid, "next_pid"), must(N::state, "prev_state"),
                  must(N::flags, "is_arrival")},
                 {must(Text::name, "prev_comm"), must(Text::other_name, "next_comm")}});
  all.push_back({.fact = Fact::priority_boost,
                 .events = {"sched_pi_setprio"},
                 .numbers = {must(N::priority, "newprio"), must(N::other_priority, "oldprio")},
                 .is_guess = true});
  all.push_back({Fact::context_switch,
                 {"kernel.sched_schedule"},
                 {must(N::tid, "prev_pid"), must(N::other_tid, "next_pid"), may(N::state, "prev_state")}});
  all.push_back({Fact::context_switch,
                 {"core.schedchange", "process.schedchange"},
                 {must(N::tid, "out"), must(N::other_tid, "in"), may(N::state, "out_state")}});
  all.push_back({Fact::wakeup,
                 {"kernel.sched_try_wakeup", "kernel.sched_wakeup_new_task", "process.wakeup"},
                 {must(N::tid, "pid")}});
  all.push_back(
      {.fact = Fact::wakeup, .events = {"core.process"}, .numbers = {must(N::tid, "event_data1")}, .sub_id = 6});
}

void add_threads(Mappings& all) {
  const auto own_tid = [](auto kind) { return kind(N::tid, "$payload.tid", "$payload.pid"); };
  const std::vector fork_names{may(Text::name, "parent_comm"), may(Text::other_name, "child_comm")};

  all.push_back({Fact::new_task, {"task_newtask"}, {must(N::tid, "$payload.pid"), must(N::flags, "clone_flags")}});
  all.push_back({Fact::fork,
                 {"sched_process_fork"},
                 {must(N::tid, "parent_tid"), must(N::other_tid, "child_tid"), may(N::process, "parent_pid"),
                  may(N::other_process, "child_pid")},
                 fork_names});
  all.push_back({Fact::fork,
                 {"sched_process_fork", "kernel.process_fork", "process.fork"},
                 {must(N::tid, "parent_pid"), must(N::other_tid, "child_pid"), may(N::other_process, "child_tgid")},
                 fork_names});
  all.push_back(
      {.fact = Fact::fork, .events = {"core.process"}, .numbers = {must(N::other_tid, "event_data1")}, .sub_id = 2});

  all.push_back({Fact::exec,
                 {"sched_process_exec"},
                 {own_tid(may<N>), may(N::other_tid, "old_tid", "old_pid")},
                 {may(Text::name, "filename")}});
  all.push_back({Fact::exec, {"fs.exec"}, {}, {must(Text::name, "filename")}});
  all.push_back(
      {.fact = Fact::exec, .events = {"core.file_system"}, .texts = {must(Text::name, "file_name")}, .sub_id = 3});
  all.push_back({Fact::exit,
                 {"sched_process_exit", "kernel.process_exit", "process.exit"},
                 {own_tid(must<N>)},
                 {may(Text::name, "comm")}});
  all.push_back({.fact = Fact::exit, .events = {"core.process"}, .sub_id = 3});
  // From Linux 6.14 some kernels leave out the pid. The event may then rename any thread of the caller's process.
  all.push_back({.fact = Fact::rename,
                 .events = {"task_rename"},
                 .numbers = {must(N::tid, "$payload.pid")},
                 .texts = {must(Text::name, "newcomm")},
                 .is_guess = true});

  all.push_back({Fact::dumped_thread,
                 {"lttng_statedump_process_state"},
                 {must(N::tid, "$payload.tid"), may(N::process, "$payload.pid"), may(N::parent, "$payload.ppid"),
                  may(N::thread_type, "type"), may(N::state, "status"), may(N::file_table, "file_table_address")},
                 {may(Text::name, "name")}});
  all.push_back({Fact::dumped_thread,
                 {"task_state.process_state", "statedump.enumerate_process_state"},
                 {must(N::tid, "pid"), may(N::process, "tgid"), may(N::parent, "parent_pid"),
                  may(N::thread_type, "type"), may(N::state, "status")},
                 {may(Text::name, "name")}});
  all.push_back({.fact = Fact::dumped_thread,
                 .events = {"core.process_fork"},
                 .numbers = {must(N::tid, "child_pid"), may(N::parent, "event_data2")},
                 .is_guess = true});
}

void add_syscalls(Mappings& all) {
  const auto add = [&all](Fact fact, CallForm form, std::vector<std::string_view> events,
                          std::vector<FieldMapping<Number>> numbers = {}) {
    all.push_back({.fact = fact, .events = std::move(events), .numbers = std::move(numbers), .form = form});
  };
  const auto result = may(N::result, "ret");
  using enum CallForm;

  add(Fact::syscall_entry, unknown, {"syscall_entry_unknown", "sys_unknown"}, {must(N::id, "id")});
  add(Fact::syscall_entry, compat_unknown, {"compat_syscall_entry_unknown", "compat_sys_unknown"}, {must(N::id, "id")});
  add(Fact::syscall_entry, raw, {"sys_enter"}, {must(N::id, "id")});
  add(Fact::syscall_entry, numbered, {"kernel.syscall_entry", "core.syscall_entry", "kernel_arch.syscall_entry"},
      {must(N::id, "syscall_id")});
  add(Fact::syscall_entry, double_of_raw, {"sys_enter_*"});
  add(Fact::syscall_exit, unknown, {"syscall_exit_unknown"}, {may(N::id, "id"), result});
  add(Fact::syscall_exit, compat_unknown, {"compat_syscall_exit_unknown"}, {may(N::id, "id"), result});
  add(Fact::syscall_exit, raw, {"sys_exit"}, {may(N::id, "id"), result});
  add(Fact::syscall_exit, numbered,
      {"exit_syscall", "kernel.syscall_exit", "core.syscall_exit", "kernel_arch.syscall_exit"}, {result});
  add(Fact::syscall_exit, double_of_raw, {"sys_exit_*"}, {result});
  add(Fact::syscall_exit, named, {"syscall_exit_*", "compat_syscall_exit_*"}, {result});
  add(Fact::syscall_entry, named, {"syscall_entry_*", "compat_syscall_entry_*"});
  all.push_back({.fact = Fact::syscall_entry, .events = {"sys_*", "compat_sys_*"}, .needs_packet_context = true});

  all.push_back({Fact::trap_entry,
                 {"kernel.trap_entry", "core.trap_entry", "kernel.page_fault_entry", "kernel.page_fault_nosem_entry"}});
  all.push_back({Fact::trap_exit,
                 {"kernel.trap_exit", "core.trap_exit", "kernel.page_fault_exit", "kernel.page_fault_nosem_exit"}});
}

void add_interrupts(Mappings& all) {
  using Names = std::vector<std::string_view>;
  const auto add = [&all](Family family, Names entries, Names exits, std::string_view number, bool is_guess = false) {
    all.push_back({.fact = Fact::interrupt_entry,
                   .events = std::move(entries),
                   .numbers = {must(N::id, number)},
                   .texts = {may(Text::name, family == Family::device ? "name" : "")},
                   .family = family,
                   .is_guess = is_guess});
    all.push_back({.fact = Fact::interrupt_exit,
                   .events = std::move(exits),
                   .numbers = {must(N::id, number)},
                   .family = family,
                   .is_guess = is_guess});
  };
  add(Family::device, {"irq_handler_entry"}, {"irq_handler_exit"}, "irq");
  all.push_back({Fact::interrupt_entry, {"kernel.irq_entry", "core.irq_entry"}, {must(N::id, "irq_id")}});
  all.push_back({Fact::interrupt_exit, {"kernel.irq_exit", "core.irq_exit"}});
  add(Family::soft, {"irq_softirq_entry", "softirq_entry"}, {"irq_softirq_exit", "softirq_exit"}, "vec");
  add(Family::soft, {"kernel.softirq_entry", "kernel.soft_irq_entry"}, {"kernel.softirq_exit", "kernel.soft_irq_exit"},
      "softirq_id");
  add(Family::vector, {"x86_irq_vectors_*_entry"}, {"x86_irq_vectors_*_exit"}, "vector");
  // ftrace's names lack their system, so these are known only by their field.
  add(Family::vector, {"*_entry"}, {"*_exit"}, "vector", true);

  all.push_back({.fact = Fact::timer_entry,
                 .events = {"hrtimer_expire_entry", "timer_hrtimer_expire_entry"},
                 .family = Family::timer});
  all.push_back({.fact = Fact::timer_exit,
                 .events = {"hrtimer_expire_exit", "timer_hrtimer_expire_exit"},
                 .family = Family::timer});
}

void add_requests(Mappings& all) {
  const std::vector place{must(N::device, "dev"), must(N::sector, "sector"), must(N::sector_count, "nr_sector")};
  all.push_back({Fact::block_issue, {"block_rq_issue"}, place});
  all.back().numbers.push_back(must(N::flags, "rwbs"));
  all.push_back({Fact::block_issue, {"block_rq_issue"}, place, {must(Text::flags, "rwbs")}});
  all.push_back({Fact::block_complete, {"block_rq_complete"}, place, {may(Text::flags, "rwbs")}});
  all.back().numbers.push_back(may(N::flags, "rwbs"));
}

void add_files(Mappings& all) {
  const auto descriptor = must(N::descriptor, "fd");
  const auto old_descriptor = must(N::descriptor, "event_data1");
  all.push_back({Fact::file_open, {"fs.open"}, {descriptor}, {must(Text::name, "filename")}});
  all.push_back({.fact = Fact::file_open,
                 .events = {"core.file_system"},
                 .numbers = {old_descriptor},
                 .texts = {must(Text::name, "file_name")},
                 .sub_id = 4});
  all.push_back({Fact::file_close, {"fs.close"}, {descriptor}});
  all.push_back({.fact = Fact::file_close, .events = {"core.file_system"}, .numbers = {old_descriptor}, .sub_id = 5});
  all.push_back(
      {Fact::file_use, {"fs.read", "fs.write", "fs.readv", "fs.writev", "fs.pread64", "fs.pwrite64"}, {descriptor}});

  all.push_back({Fact::dumped_file,
                 {"lttng_statedump_file_descriptor"},
                 {must(N::file_table, "file_table_address"), descriptor, may(N::flags, "flags")},
                 {must(Text::name, "filename")}});
  all.push_back(
      {Fact::dumped_file,
       {"lttng_statedump_file_descriptor", "fd_state.file_descriptor", "statedump.enumerate_file_descriptors"},
       {must(N::process, "$payload.pid", "PID"), descriptor, may(N::flags, "flags")},
       {must(Text::name, "filename", "name")}});
}

/// Those that are read ahead of the pass, or by hooks.
void add_unfollowed(Mappings& all) {
  all.push_back(
      {Fact::dumped_syscall, {"syscall_state.sys_call_table"}, {must(N::id, "id")}, {must(Text::name, "symbol")}});
  all.push_back({Fact::dumped_interrupt,
                 {"irq_state.interrupt", "statedump.enumerate_interrupts"},
                 {must(N::id, "irq_id", "num")},
                 {must(Text::name, "action")}});
  all.push_back({.fact = Fact::blocked_reason,
                 .events = {"sched_blocked_reason"},
                 .numbers = {must(N::tid, "$payload.pid")},
                 .is_guess = true});

  const std::vector of_socket{must(N::sequence, "seq"), must(N::acknowledged, "ack_seq"), must(N::flags, "flags"),
                              must(N::window, "window")};
  all.push_back({Fact::packet_sent, {"inet_sock_local_out"}, of_socket});
  all.push_back({Fact::packet_received, {"inet_sock_local_in"}, of_socket});
  const std::vector of_device{must(N::sequence, "network_header.transport_header.seq"),
                              must(N::acknowledged, "network_header.transport_header.ack_seq"),
                              must(N::flags, "network_header.transport_header.flags"),
                              must(N::window, "network_header.transport_header.window_size")};
  all.push_back({.fact = Fact::packet_sent, .events = {"net_dev_queue"}, .numbers = of_device, .is_guess = true});
  all.push_back({.fact = Fact::packet_received,
                 .events = {"net_if_receive_skb", "netif_receive_skb"},
                 .numbers = of_device,
                 .is_guess = true});
}

}  // namespace

std::span<const EventMapping> event_mappings() {
  static const Mappings all = [] {
    Mappings made;
    const auto add = [&made](void (*group)(Mappings&), Follow topic) {
      const std::size_t earlier = made.size();
      group(made);
      for (EventMapping& mapping : std::span{made}.subspan(earlier)) mapping.topic = topic;
    };
    add(add_scheduling, Follow::threads);
    add(add_threads, Follow::threads);
    add(add_syscalls, Follow::syscalls);
    add(add_interrupts, Follow::interrupts);
    add(add_requests, Follow::requests);
    add(add_files, Follow::files);
    add(add_unfollowed, Follow::nothing);
    return made;
  }();
  return all;
}

}  // namespace tracebraid::kernel
