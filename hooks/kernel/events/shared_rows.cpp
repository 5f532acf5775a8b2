#include "hooks/kernel/events/scan.hpp"

namespace tracebraid::kernel {
namespace {

class SharedRowReader {
 public:
  SharedRowReader(const Event& event, const Binding& binding, Bindings& bindings, Rows& rows, SharedRow& row)
      : event_{&event},
        fields_{binding.fields},
        bindings_{&bindings},
        machine_{&bindings.machine(binding.machine)},
        rows_{&rows},
        row_{&row} {}

  /// It has no default, so that the compiler asks about each new `Fact`.
  void read(Fact fact) const {
    auto& what = row_->what;
    switch (fact) {
      case Fact::context_switch:
        return read_switch(what.emplace<SwitchRow>());
      case Fact::wakeup:
        return read_wake(what.emplace<WakeRow>());
      case Fact::migration:
        what = MigrationRow{id(Number::tid), id(Number::other_cpu), queue(Number::cpu)};
        return;
      case Fact::priority_boost:
        if (id(Number::priority) < id(Number::other_priority)) what = BoostRow{};
        return;
      case Fact::new_task:
        what = NewTaskRow{id(Number::tid), number(Number::flags)};
        return;
      case Fact::fork:
        what = ForkRow{thread(), other_thread(), id(Number::process), id(Number::other_process)};
        return;
      case Fact::exec:
        what = ExecRow{{program_name(), id(Number::tid)}, id(Number::other_tid)};
        return;
      case Fact::exit:
        what = ExitRow{thread()};
        return;
      case Fact::rename:
        what = RenameRow{thread()};
        return;
      case Fact::dumped_thread:
        what = DumpedThreadRow{thread(),           id(Number::process),
                               id(Number::parent), number(Number::file_table),
                               dumped_status(),    number(Number::thread_type) == 1};
        return;
      case Fact::dumped_file:
        what = DumpedFileRow{find(Number::file_table), id(Number::process), id(Number::descriptor), path(),
                             (number(Number::flags) & close_on_exec_flag) != 0};
        return;
      case Fact::file_open:
      case Fact::file_close:
      case Fact::file_use:
        what = FileRow{id(Number::descriptor), path(), fact == Fact::file_use};
        return;
      case Fact::block_issue:
      case Fact::block_complete:
        what = request(fact == Fact::block_complete);
        return;
      // These have local rows.
      case Fact::syscall_entry:
      case Fact::syscall_exit:
      case Fact::interrupt_entry:
      case Fact::interrupt_exit:
      case Fact::trap_entry:
      case Fact::trap_exit:
      // The next shared row carries these.
      case Fact::timer_entry:
      case Fact::timer_exit:
      // No rule reads these.
      case Fact::dumped_syscall:
      case Fact::dumped_interrupt:
      case Fact::packet_sent:
      case Fact::packet_received:
      case Fact::blocked_reason:
      case Fact::other:
        return;
    }
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> find(Number meaning) const { return (*event_)[(*fields_)[meaning]]; }
  [[nodiscard]] std::optional<std::string_view> find(Text meaning) const { return (*event_)[(*fields_)[meaning]]; }
  [[nodiscard]] std::int64_t number(Number meaning) const { return find(meaning).value_or(0); }
  [[nodiscard]] Id id(Number meaning) const { return static_cast<Id>(find(meaning).value_or(no_id)); }

  [[nodiscard]] const Name* comm(Text meaning) const {
    const std::string_view room = event_->room_of((*fields_)[meaning]);
    if (room.size() == sizeof(NamePool::Comm))
      return bindings_->names.comm(std::span{room}.first<sizeof(NamePool::Comm)>());
    const auto text = find(meaning);
    return text ? bindings_->names.get(*text) : nullptr;
  }

  [[nodiscard]] Mention mention(Text name, Number tid, Number priority) const {
    const auto recorded = find(priority);
    return {comm(name), id(tid), recorded ? static_cast<std::int16_t>(*recorded) + fields_->priority_offset : no_id};
  }
  [[nodiscard]] Mention thread() const { return mention(Text::name, Number::tid, Number::priority); }
  [[nodiscard]] Mention other_thread() const {
    return mention(Text::other_name, Number::other_tid, Number::other_priority);
  }

  /// The CPU on whose queue a thread is put. If that has no events, the recording leaves it out.
  [[nodiscard]] Id queue(Number meaning) const {
    const Id cpu = id(meaning);
    row_->names_unrecorded_cpu = !machine_->is_recorded(cpu);
    return cpu;
  }

  [[nodiscard]] std::int64_t interrupt_flags() const {
    const std::int64_t flags = (*event_)[bindings_->interrupt_flags].value_or(0);
    // Interrupts are off during a switch or a wake-up, so its flags are blank only where none are recorded.
    rows_->shows_interrupts |= flags != 0;
    return flags;
  }

  void read_switch(SwitchRow& row) const {
    row.previous = thread();
    // Perfetto's compact switches name only the next thread.
    if (row.previous.tid >= 0 && row.previous.comm != nullptr && row.previous.comm->text == "<unknown>")
      row.previous.comm = nullptr;
    row.next = other_thread();
    row.previous_pid = id(Number::process);
    if (const auto is_arrival = find(Number::flags)) [[unlikely]] {
      return read_switch_record(*is_arrival != 0, row);
    }
    if (const auto code = find(Number::state)) machine_->quirks.read_state(*code, row);
    if (!rows_->shows_interrupts) static_cast<void>(interrupt_flags());
  }

  /// Its states are the reader's, which no kernel's quirks touch. It cannot tell sleeping from being blocked.
  void read_switch_record(bool is_arrival, SwitchRow& row) const {
    constexpr std::int64_t dead = 16;
    const std::int64_t state = number(Number::state);
    row.status = state == 0 ? Status::runnable : Status::sleeping;
    if (state == dead) row.status = Status::dead;
    // Only the record of a departure says how a thread left.
    if (is_arrival && row.previous.tid > 0) row.status = Status::unknown;
    row.is_arrival = is_arrival;
    row.is_previous_reaped = state == dead && row.previous.tid < 0;
    for (Mention* thread : {&row.previous, &row.next}) {
      if (thread->comm != nullptr && thread->comm->text.empty()) thread->comm = nullptr;
    }
  }

  void read_wake(WakeRow& row) const {
    constexpr std::int64_t in_hard_interrupt = 0x08;
    constexpr std::int64_t in_soft_interrupt = 0x10;
    row.thread = thread();
    // Old kernels also record attempts on threads that are awake.
    row.step = find(Number::success) == 0 ? WakeStep::attempt : fields_->mapping->step;
    if (row.step == WakeStep::wakeup) row.cpu = queue(Number::cpu);
    const std::int64_t flags = interrupt_flags();
    row.is_in_hard_interrupt = (flags & in_hard_interrupt) != 0;
    row.is_in_soft_interrupt = (flags & in_soft_interrupt) != 0;
  }

  [[nodiscard]] const Name* program_name() const {
    constexpr std::size_t comm_bytes = 15;
    const auto file = find(Text::name);
    return file ? bindings_->names.get(file->substr(file->rfind('/') + 1, comm_bytes)) : nullptr;
  }

  [[nodiscard]] Status dumped_status() const {
    using enum Status;
    // Unnamed, just forked, waiting for a CPU, exiting, zombie, waiting, running, dead.
    constexpr std::array statuses{unknown, runnable, runnable, unknown, dead, sleeping, unknown, dead};
    const auto code = static_cast<std::size_t>(number(Number::state));
    return code < statuses.size() ? statuses[code] : unknown;
  }

  [[nodiscard]] TextPlace path() const {
    const auto text = find(Text::name);
    return text ? rows_->keep(*text) : TextPlace{};
  }

  [[nodiscard]] RequestRow request(bool is_completion) const {
    constexpr std::int64_t write_flag = 1;
    constexpr std::int64_t read_flag = 4;
    RequestRow row{number(Number::device), number(Number::sector),
                   static_cast<std::uint64_t>(number(Number::sector_count)), std::nullopt, is_completion};
    const auto flags = find(Number::flags);
    const auto letters = find(Text::flags);
    if (!flags && !letters) return row;
    const auto has = [&](std::int64_t flag, char letter) {
      return flags ? (*flags & flag) != 0 : letters->find(letter) != std::string_view::npos;
    };
    row.is_write = has(write_flag, 'W');
    if (!*row.is_write && !has(read_flag, 'R')) row.sector_count = 0;
    return row;
  }

  const Event* event_;
  const BoundMapping* fields_;
  Bindings* bindings_;
  const MachineBinding* machine_;
  Rows* rows_;
  SharedRow* row_;
};

}  // namespace

[[gnu::noinline, gnu::flatten]] void read_shared_row(const Event& event, const Binding& binding, Bindings& bindings,
                                                     Rows& rows, SharedRow& row) {
  SharedRowReader{event, binding, bindings, rows, row}.read(binding.fact);
}

}  // namespace tracebraid::kernel
