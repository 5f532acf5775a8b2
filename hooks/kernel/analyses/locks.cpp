#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <map>
#include <set>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/raw_events.hpp>
#include <tracebraid/losses.hpp>
#include <tracebraid/ordered_records.hpp>
#include <tracebraid/symbols.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

using Id = std::optional<std::int64_t>;

/// The waits on one futex.
struct Futex {
  struct Waker {
    const Thread* thread = nullptr;
    std::uint64_t wakes = 0;

    void merge(const Waker& other) { *this = {other.thread, wakes + other.wakes}; }
  };

  Histogram waits;
  std::map<std::uint32_t, Waker> wakers;  ///< By the thread's index.
};

/// A futex with all the threads of a process that waited on it.
struct SharedFutex : Futex {
  const Thread* first_waiter = nullptr;
  std::set<std::uint32_t> waiters;

  /// The users of a mutex both wait for it and hand it on. On a condition variable or a join, some threads wait and
  /// others wake, and a long wait only means that there was nothing to do.
  [[nodiscard]] bool was_taken_in_turns() const {
    return std::ranges::count_if(waiters, [this](std::uint32_t waiter) { return wakers.contains(waiter); }) > 1;
  }
  [[nodiscard]] Waker commonest_waker() const {
    const auto wakes = [](const auto& entry) { return entry.second.wakes; };
    return wakers.empty() ? Waker{} : std::ranges::max_element(wakers, {}, wakes)->second;
  }
};

/// The bits of `flags` in `contention_begin`, from the lowest.
constexpr std::array<std::string_view, 6> flag_names{"SPIN", "READ", "WRITE", "RT", "PERCPU", "MUTEX"};
enum LockFlag : std::uint8_t { spins = 1, reads = 2, writes = 4, real_time = 8, per_cpu = 16, mutex = 32 };

/// A text trace has the flags as "SPIN|MUTEX".
unsigned flags_in(std::string_view text) {
  unsigned flags = 0;
  for (std::size_t bit = 0; bit < flag_names.size(); ++bit)
    flags |= text.find(flag_names[bit]) != std::string_view::npos ? 1U << bit : 0;
  return flags;
}

std::string lock_kind(unsigned flags) {
  if ((flags & mutex) != 0) return "mutex";
  if ((flags & (reads | writes)) == 0) {
    if ((flags & spins) != 0) return "spinlock";
    return (flags & real_time) != 0 ? "rt_mutex" : "semaphore";
  }
  const std::string access = (flags & writes) != 0 ? " write" : " read";
  if ((flags & per_cpu) != 0) return "percpu_rwsem" + access;
  if ((flags & real_time) != 0) return "rt_rwlock" + access;
  return ((flags & spins) != 0 ? "rwlock" : "rwsem") + access;
}

/// Pairs `contention_begin` with `contention_end`. It must be given them in order, together with the losses.
class KernelLockWaits {
 public:
  struct Record {
    enum class Kind : std::uint8_t { begin, end, unselected_end, loss };

    Time time{};
    std::uint64_t address = 0;
    std::int64_t tid = -1;  ///< -1 if it is unknown.
    std::uint32_t trace = 0;
    std::uint32_t cpu = any_cpu;
    std::uint32_t flags = 0;
    Kind kind = Kind::loss;
    Time loss_end{};
  };
  static constexpr std::uint32_t any_cpu = ~std::uint32_t{0};

  explicit KernelLockWaits(const TraceSet& traces) : traces_{traces.traces()}, losses_(traces_.size()) {}

  void add(const Record& record) {
    if (record.kind == Record::Kind::begin) return begin(record);
    if (record.kind != Record::Kind::loss) return end(record);
    losses_[record.trace].of_all_cpus.add(record.time, record.loss_end);
    losses_[record.trace].by_cpu[record.cpu].add(record.time, record.loss_end);
  }

  /// By trace, address and kind of lock.
  [[nodiscard]] auto waits() const {
    std::map<std::tuple<std::uint32_t, std::uint64_t, std::string>, Histogram> by_kind;
    for (const auto& [lock, durations] : waits_) {
      const auto& [trace, address, flags] = lock;
      by_kind[{trace, address, lock_kind(flags)}].merge(durations);
    }
    return by_kind;
  }

 private:
  struct TraceLosses {
    Losses of_all_cpus;
    std::map<std::uint32_t, Losses> by_cpu;
  };
  /// Waits nest only through a lock's inner lock and through interrupts. More mean that ends were not recorded.
  static constexpr std::size_t most_nested = 8;

  /// A mutex may spin at first, and then sleep. Any other lock that spins keeps its waiter on the CPU.
  static bool stays_on_cpu(const Record& begin) { return (begin.flags & (spins | mutex)) == spins; }

  /// Idle threads all have tid 0, so they are told apart by CPU, as unknown threads are.
  std::vector<Record>& open_waits(const Record& record) {
    return open_[{record.trace, record.tid > 0 ? record.tid : -1 - std::int64_t{record.cpu}}];
  }

  [[nodiscard]] bool may_have_ended_unseen(const Record& begin) const {
    const TraceLosses& losses = losses_[begin.trace];
    if (!stays_on_cpu(begin))
      return begin.tid < 0 || traces_[begin.trace].coverage.some_cpus || losses.of_all_cpus.may_hide(begin.time);
    return std::ranges::any_of(std::array{begin.cpu, any_cpu}, [&](std::uint32_t cpu) {
      const auto found = losses.by_cpu.find(cpu);
      return found != losses.by_cpu.end() && found->second.may_hide(begin.time);
    });
  }

  static auto innermost_at(std::vector<Record>& open, std::uint64_t address) {
    return std::ranges::find(open.rbegin(), open.rend(), address, &Record::address);
  }

  void begin(const Record& record) {
    std::vector<Record>& open = open_waits(record);
    if (const auto same = innermost_at(open, record.address); same != open.rend()) {
      // A mutex begins again each time that it changes between spinning and sleeping, and ends once.
      if ((record.flags & same->flags & mutex) != 0 && !may_have_ended_unseen(*same)) return;
      // An rt_mutex or a semaphore starts with a spinlock, which thus has its address. A waiter takes that meanwhile.
      // Any other wait at this address has ended unseen.
      std::erase_if(open, [&record](const Record& earlier) {
        return earlier.address == record.address && (stays_on_cpu(earlier) || !stays_on_cpu(record));
      });
    }
    if (open.size() == most_nested) open.erase(open.begin());
    open.push_back(record);
  }

  void end(const Record& record) {
    std::vector<Record>& open = open_waits(record);
    const auto same = innermost_at(open, record.address);
    if (same == open.rend()) return;
    if (record.kind == Record::Kind::end && same->time <= record.time && !may_have_ended_unseen(*same))
      waits_[{record.trace, record.address, same->flags}].add(record.time - same->time);
    open.erase(std::next(same).base());
  }

  std::span<const Trace> traces_;
  std::vector<TraceLosses> losses_;  ///< By trace.
  absl::flat_hash_map<std::pair<std::uint32_t, std::int64_t>, std::vector<Record>> open_;
  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, Histogram> waits_;
};

class Locks {
 public:
  struct Totals {
    PerThread<std::map<std::uint64_t, Futex>> futexes;  ///< By waiter, since its process may be learnt only later.
    std::array<std::uint64_t, 2> contention_events{};   ///< Begins and ends.
    InOrder<KernelLockWaits> kernel_waits;
  };

  explicit Locks(const Setup& setup)
      : traces_{setup.traces()}, state_{&setup.require<State>(Follow::syscalls | Follow::interrupts)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    state_->on_syscall(setup, [&totals](const Syscall& call) {
      if (call.futex == 0) return;
      Futex& futex = totals.futexes[call.thread][call.futex];
      futex.waits.add(call.end - call.begin);
      if (call.waker != nullptr) futex.wakers[call.waker->index].merge({call.waker, 1});
    });
    totals.kernel_waits.emplace(traces_);
    follow_kernel_locks(setup, totals);
  }

  void finish(const Totals& totals, Results& results) const {
    write_futexes(totals, results);
    write_kernel_locks(totals, results);
    drop_lone_host(*state_, results);
  }

 private:
  using Record = KernelLockWaits::Record;

  void follow_kernel_locks(Setup& setup, Totals& totals) const {
    // Records in order would have all calls merged, for nothing.
    if (kernel_types(traces_, {"contention_begin"}).empty()) return;
    const OrderedRecords<Record> records{setup, [&totals](const Record& record) { totals.kernel_waits->add(record); }};
    for (const bool is_begin : {true, false}) {
      auto types = kernel_types(traces_, {is_begin ? "contention_begin" : "contention_end"}, {"lock_addr"});
      // Where only some hits were recorded, an end need not belong to the begin before it.
      std::erase_if(types, [](const EventType* type) { return type->trace->coverage.sampled; });
      Subscription events = setup.subscribe(types);
      events.unfiltered().call([this, &totals, records, is_begin, address = events.field<std::uint64_t>("lock_addr"),
                                flags = events.field<std::optional<std::uint64_t>>("flags"),
                                flag_text = events.field<std::optional<std::string_view>>("flags"),
                                own_tid = events.field<Id>("common_pid")](const Event& event) {
        const Thread* const thread = state_->thread_of(event);
        const auto end = state_->is_selected(event, thread) ? Record::Kind::end : Record::Kind::unselected_end;
        const auto bits = event[flags];
        records.add({event.time(), event[address], thread != nullptr ? thread->tid : event[own_tid].value_or(-1),
                     event.tracefile().trace->index, event.cpu().value_or(KernelLockWaits::any_cpu),
                     bits ? static_cast<std::uint32_t>(*bits) : flags_in(event[flag_text].value_or("")),
                     is_begin ? Record::Kind::begin : end});
        ++totals.contention_events[is_begin ? 0 : 1];
      });
    }
    setup.on_gap([this, records](const Gap& gap) {
      for (const Trace& trace : traces_.traces()) {
        if (hides_events_of(gap, trace))
          records.add({.time = gap.begin,
                       .trace = trace.index,
                       .cpu = gap.cpu.value_or(KernelLockWaits::any_cpu),
                       .loss_end = gap.end});
      }
    });
  }

  /// A process, told from a later one with its pid by its leader, and an address in it.
  struct Place {
    std::uint32_t machine;
    Id pid;
    std::optional<std::uint32_t> leader;
    std::uint64_t address;

    auto operator<=>(const Place&) const = default;
  };

  [[nodiscard]] std::map<Place, SharedFutex> shared_futexes(const Totals& totals) const {
    std::map<Place, SharedFutex> all;
    for (const auto& [thread, own] : totals.futexes.entries()) {
      const Thread* const leader = state_->leader_of(*thread);
      for (const auto& [address, waits] : own) {
        SharedFutex& futex = all[{thread->machine->index, thread->pid,
                                  leader != nullptr ? std::optional{leader->index} : std::nullopt, address}];
        add_up<Futex>(futex, waits);
        futex.waiters.insert(thread->index);
        if (futex.first_waiter == nullptr) futex.first_waiter = thread;
      }
    }
    return all;
  }

  void write_futexes(const Totals& totals, Results& results) const {
    LatencyTable table{results,
                       "locks",
                       local<Id>("pid"),
                       comm_column(),
                       local<std::uint64_t>("address").in(Unit::address),
                       local<std::uint64_t>("waiters"),
                       local<Id>("waker_tid"),
                       local<std::string>("waker")};
    table->title("Waits on futexes")
        .order_by({"-total_ns", "comm"})
        .needs(state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit), syscall_events);
    std::uint64_t most_contended_ns = 0;
    for (const auto& [place, futex] : shared_futexes(totals)) {
      const Thread* const leader = state_->leader_of(*futex.first_waiter);
      const Thread& owner = leader != nullptr && !leader->comm.empty() ? *leader : *futex.first_waiter;
      const Thread* const waker = futex.commonest_waker().thread;
      table.add(owner.machine->host, place.pid, owner.comm, place.address, futex.waiters.size(),
                waker != nullptr ? Id{waker->tid} : std::nullopt, waker != nullptr ? waker->comm : "", futex.waits);
      if (!futex.was_taken_in_turns() || futex.waits.total() <= most_contended_ns) continue;
      most_contended_ns = futex.waits.total();
      results.findings = {fmt::format(
          "Most contended lock: {} threads took turns on the futex at {:#x} of {}{}, and waited {} times, {} in all.",
          futex.waiters.size(), place.address, label_of(owner), on_host(*state_, *owner.machine),
          format_count(futex.waits.count()), format_duration(Time{most_contended_ns}))};
    }
  }

  void write_kernel_locks(const Totals& totals, Results& results) const {
    LatencyTable table{results, "kernel_locks", local<std::uint64_t>("address").in(Unit::address),
                       key<std::string>("symbol"), key<std::string>("kind")};
    table->title("Waits for kernel locks")
        .order_by({"-total_ns", "symbol"})
        .needs(totals.contention_events[0] != 0 && totals.contention_events[1] != 0,
               "contention_begin and contention_end");
    for (const auto& [lock, waits] : totals.kernel_waits->waits()) {
      const auto& [index, address, kind] = lock;
      const Trace& trace = traces_.traces()[index];
      const auto symbol = trace.symbols ? symbol_at(*trace.symbols, address) : std::nullopt;
      table.add(host_of(*state_, trace), address, symbol.value_or(""), kind, waits);
    }
  }

  TraceSet traces_;
  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_locks(Registry& registry) {
  registry.add_mergeable<kernel::Locks>("locks", "Waits on each futex and for each kernel lock");
}
