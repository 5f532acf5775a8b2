#include "hooks/kernel/phrases.hpp"

#include <array>

namespace tracebraid::kernel {
namespace {

using enum Fact;

// Plain names are LTTng's, ftrace's and perf's. Dotted ones are LTT's: "core." in 2.2 and in the prototype.
constexpr auto table = std::to_array<Phrase>({
    {context_switch, "sched_switch",
     "previous=prev_tid|prev_pid next=next_tid|next_pid state?=prev_state previous_name?=prev_comm "
     "next_name?=next_comm previous_process?=$ctx.pid"},
    {context_switch, "kernel.sched_schedule", "previous=prev_pid next=next_pid state?=prev_state"},
    {context_switch, "core.schedchange process.schedchange", "previous=out next=in state?=out_state"},

    {wakeup, "sched_waking sched_wakeup sched_wakeup_new", "tid=$payload.tid|$payload.pid name?=comm"},
    {wakeup, "kernel.sched_try_wakeup kernel.sched_wakeup_new_task process.wakeup", "tid=pid"},
    {wakeup, "core.process", "tid=event_data1", 6},

    {new_task, "task_newtask", "tid=$payload.pid flags=clone_flags"},
    {fork, "sched_process_fork",
     "parent=parent_tid child=child_tid parent_process?=parent_pid child_process?=child_pid "
     "parent_name?=parent_comm child_name?=child_comm"},
    {fork, "sched_process_fork kernel.process_fork process.fork",
     "parent=parent_pid child=child_pid child_process?=child_tgid parent_name?=parent_comm child_name?=child_comm"},
    {fork, "core.process", "child=event_data1", 2},

    {exec, "sched_process_exec", "path_text?=filename tid?=$payload.tid|$payload.pid old_tid?=old_tid|old_pid"},
    {exec, "fs.exec", "path_text=filename"},
    {exec, "core.file_system", "path_text=file_name", 3},
    {exit, "sched_process_exit kernel.process_exit process.exit", "tid=$payload.tid|$payload.pid name?=comm"},
    {exit, "core.process", "", 3},
    {rename, "task_rename", "tid?=$payload.pid name=newcomm"},

    {syscall_entry, "syscall_entry_unknown sys_unknown", "id=id prefix:unknown_"},
    {syscall_entry, "compat_syscall_entry_unknown compat_sys_unknown", "id=id prefix:compat_unknown_"},
    {syscall_entry, "sys_enter", "id=id raw:yes"},
    {syscall_entry, "kernel.syscall_entry core.syscall_entry kernel_arch.syscall_entry", "id=syscall_id"},
    {syscall_entry, "sys_enter_*", "doubles_raw:yes"},
    {syscall_exit, "syscall_exit_unknown compat_syscall_exit_unknown exit_syscall", "result?=ret"},
    {syscall_exit, "sys_exit", "id?=id result?=ret raw:yes"},
    {syscall_exit, "kernel.syscall_exit core.syscall_exit kernel_arch.syscall_exit", "result?=ret"},
    {syscall_exit, "sys_exit_*", "result?=ret doubles_raw:yes"},
    {syscall_exit, "syscall_exit_* compat_syscall_exit_*", "result?=ret"},
    {syscall_entry, "syscall_entry_* compat_syscall_entry_*", ""},
    {syscall_entry, "sys_* compat_sys_*", "only_in:CTF"},

    {interrupt_entry, "irq_handler_entry", "number=irq name?=name family:device"},
    {interrupt_exit, "irq_handler_exit", "number=irq family:device"},
    {interrupt_entry, "kernel.irq_entry core.irq_entry", "number=irq_id family:device"},
    {interrupt_exit, "kernel.irq_exit core.irq_exit", "family:device"},
    {interrupt_entry, "irq_softirq_entry softirq_entry", "number=vec family:soft"},
    {interrupt_exit, "irq_softirq_exit softirq_exit", "number=vec family:soft"},
    {interrupt_entry, "kernel.softirq_entry kernel.soft_irq_entry", "number=softirq_id family:soft"},
    {interrupt_exit, "kernel.softirq_exit kernel.soft_irq_exit", "number=softirq_id family:soft"},
    {interrupt_entry, "x86_irq_vectors_*_entry", "number=vector family:vector"},
    {interrupt_exit, "x86_irq_vectors_*_exit", "number=vector family:vector"},
    // ftrace's names lack their system, so these are known only by their field.
    {interrupt_entry, "*_entry", "number=vector family:vector guess:yes"},
    {interrupt_exit, "*_exit", "number=vector family:vector guess:yes"},

    {trap_entry, "kernel.trap_entry core.trap_entry kernel.page_fault_entry kernel.page_fault_nosem_entry", ""},
    {trap_exit, "kernel.trap_exit core.trap_exit kernel.page_fault_exit kernel.page_fault_nosem_exit", ""},

    {block_issue, "block_rq_issue", "device=dev sector=sector count=nr_sector flags=rwbs"},
    {block_issue, "block_rq_issue", "device=dev sector=sector count=nr_sector flags_text=rwbs"},
    {block_complete, "block_rq_complete", "device=dev sector=sector count=nr_sector"},

    {file_open, "fs.open", "fd=fd name=filename"},
    {file_open, "core.file_system", "fd=event_data1 name=file_name", 4},
    {file_close, "fs.close", "fd=fd"},
    {file_close, "core.file_system", "fd=event_data1", 5},
    {file_use, "fs.read fs.write fs.readv fs.writev fs.pread64 fs.pwrite64", "fd=fd"},

    {dumped_thread, "lttng_statedump_process_state",
     "tid=$payload.tid process?=$payload.pid parent?=$payload.ppid name?=name type?=type status?=status "
     "table?=file_table_address"},
    {dumped_thread, "task_state.process_state statedump.enumerate_process_state",
     "tid=pid process?=tgid parent?=parent_pid name?=name type?=type status?=status"},
    {dumped_thread, "core.process_fork", "tid=child_pid parent?=event_data2 guess:yes"},
    {dumped_file, "lttng_statedump_file_descriptor", "table=file_table_address fd=fd name=filename flags?=flags"},
    {dumped_file, "lttng_statedump_file_descriptor fd_state.file_descriptor statedump.enumerate_file_descriptors",
     "process=$payload.pid|PID fd=fd name=filename|name flags?=flags"},
    {dumped_syscall, "syscall_state.sys_call_table", "id=id name=symbol"},
    {dumped_interrupt, "irq_state.interrupt statedump.enumerate_interrupts", "id=irq_id|num name=action"},

    {packet_sent, "inet_sock_local_out", "sequence=seq acknowledged=ack_seq flags=flags window=window"},
    {packet_received, "inet_sock_local_in", "sequence=seq acknowledged=ack_seq flags=flags window=window"},
    {packet_sent, "net_dev_queue",
     "sequence=network_header.transport_header.seq acknowledged=network_header.transport_header.ack_seq "
     "flags=network_header.transport_header.flags window=network_header.transport_header.window_size "
     "guess:yes"},
    {packet_received, "net_if_receive_skb netif_receive_skb",
     "sequence=network_header.transport_header.seq acknowledged=network_header.transport_header.ack_seq "
     "flags=network_header.transport_header.flags window=network_header.transport_header.window_size "
     "guess:yes"},
});

}  // namespace

std::span<const Phrase> phrases() { return table; }

}  // namespace tracebraid::kernel
