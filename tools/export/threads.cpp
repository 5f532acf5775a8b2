#include "tools/export/threads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tracebraid/builtin.hpp>
#include <utility>

namespace tracebraid::tools::perfetto {
namespace {

std::uint64_t unlisted_id(std::uint64_t owner, std::int64_t tid) {
  return first_unlisted_track | (owner % (1U << 28U)) << 32U | static_cast<std::uint32_t>(tid);
}

ShownThread shown(const kernel::Thread& thread, std::uint64_t id) {
  return {{id, thread.machine->index}, thread.tid, thread.pid.value_or(thread.tid), thread.comm, thread.born};
}

}  // namespace

class ThreadList::Census {
 public:
  using Totals = Moves;

  Census(const Setup& setup, ThreadList* list)
      : traces_{setup.traces()}, state_{&setup.require<kernel::State>(kernel::Follow::threads)}, list_{list} {}

  void subscribe(Setup& setup, Moves& moves) const {
    if (state_->subscribe(setup, kernel::Fact::syscall_exit).types().empty()) return;
    state_->on_slice(setup, [&moves](const kernel::Slice& slice) { moves.add(slice); });
    // Only `flush` tells that this worker's next events may not be the stream's next.
    setup.ordered_output([](std::string_view /*nothing*/) {}, [&moves] { moves.end_part(); });
  }

  void finish(Moves& moves, Results& /*results*/) const {
    moves.finish();
    list_->moves_ = std::move(moves);
    std::vector<ShownThread> all;
    for (const Trace& trace : traces_.traces()) {
      const kernel::Machine* const machine = state_->machine_of(trace);
      list_->machine_by_trace_.push_back(machine != nullptr ? machine->index : 0);
    }
    for (const kernel::Machine* machine : state_->machines()) {
      for (const kernel::Thread* thread : state_->threads(*machine)) add_holders(thread, all);
      list_->kernels_.push_back(machine->trace);
    }
    std::ranges::stable_sort(all, {}, &ShownThread::born);
    for (ShownThread& thread : all) {
      std::vector<ShownThread>& holders = list_->holders_[{thread.track.machine, thread.tid}];
      if (holders.empty() || holders.back().born != thread.born) holders.push_back(std::move(thread));
    }
  }

 private:
  void add_holders(const kernel::Thread* thread, std::vector<ShownThread>& all) const {
    while (thread != nullptr) {
      all.push_back(shown(*thread, all.size() + 1));
      const Time born = thread->born;
      thread = born == earliest ? nullptr : state_->thread_at(*thread->machine, thread->tid, born - Time{1});
      if (thread != nullptr && thread->born >= born) return;
    }
  }

  TraceSet traces_;
  const kernel::State* state_;
  ThreadList* list_;
};

ThreadList::ThreadList(const TraceSet& traces, const Pass& pass) {
  Registry registry = builtin_hooks();
  registry.add_mergeable<Census>("census", "", this);
  run(traces, registry, {.hooks = {"census"}, .end = pass.end, .threads = pass.threads});
}

const ShownThread* ThreadList::holder(std::uint32_t machine, std::int64_t tid, Time time) const {
  const auto found = holders_.find({machine, tid});
  if (found == holders_.end()) return nullptr;
  const std::vector<ShownThread>& holders = found->second;
  return &*std::prev(std::ranges::upper_bound(holders.begin() + 1, holders.end(), time, {}, &ShownThread::born));
}

// Perfetto takes a second track for a tid as the sign of a new thread, from the time of its descriptor on.
void Tracks::describe(const ShownThread& thread) {
  if (const ShownThread* const leader = threads_->holder(thread.track.machine, thread.pid, thread.born);
      leader != nullptr && leader->pid == thread.pid && thread.track.id < first_unlisted_track) {
    const Track process{first_process_track + leader->track.id, thread.track.machine};
    writer_->describe(process, std::max(leader->born, begin_), [leader](Message& descriptor) {
      Message owner{descriptor, track_descriptor::process};
      owner.add_int32(process_descriptor::pid, static_cast<std::int32_t>(leader->pid));
      add_text(owner, process_descriptor::name, leader->name);
    });
    if (leader->tid != thread.tid) describe(*leader);
  }
  writer_->describe(thread.track, std::max(thread.born, begin_), [&thread](Message& descriptor) {
    Message owner{descriptor, track_descriptor::thread};
    owner.add_int32(thread_descriptor::pid, static_cast<std::int32_t>(thread.pid));
    owner.add_int32(thread_descriptor::tid, static_cast<std::int32_t>(thread.tid));
    add_text(owner, thread_descriptor::name, thread.name);
  });
}

const ShownThread& Tracks::first_in_part(const kernel::Thread& thread, std::uint64_t part) {
  if (thread.index >= known_.size()) known_.resize(thread.index + 1);
  Known& known = known_[thread.index];
  if (std::exchange(known.part, part) == 0) {
    const ShownThread* const listed = threads_->holder(thread.machine->index, thread.tid, thread.born);
    known.thread = listed != nullptr ? *listed : shown(thread, unlisted_id(thread.machine->index, thread.tid));
    if (listed == nullptr) known.thread.pid = thread.tid;  // The one pid that every worker is sure to give it.
  }
  if (thread.tid != 0) describe(known.thread);
  return known.thread;
}

Track Tracks::of_program(std::int64_t pid, std::int64_t tid, std::string_view name) {
  writer_->prepare();
  const Track track{unlisted_id(static_cast<std::uint64_t>(pid), tid) | first_unlisted_track >> 1U, 0};
  describe({track, tid, pid, std::string{name}});
  return track;
}

Track Tracks::of_process(std::uint32_t machine, std::int64_t pid, Time time) {
  writer_->prepare();
  if (const ShownThread* const leader = threads_->holder(machine, pid, time); leader != nullptr && leader->pid == pid) {
    describe(*leader);
    return {first_process_track + leader->track.id, machine};
  }
  const Track process{unlisted_id(machine, pid) | first_unlisted_track >> 2U, machine};
  writer_->describe(process, begin_, [pid](Message& descriptor) {
    Message{descriptor, track_descriptor::process}.add_int32(process_descriptor::pid, static_cast<std::int32_t>(pid));
  });
  return process;
}

Track Tracks::of_cpu(const kernel::Machine* machine, std::optional<unsigned> cpu, OfCpu kind) {
  static constexpr std::array names{"interrupts", "soft interrupts", "events", "unknown"};
  writer_->prepare();
  const std::uint32_t index = machine != nullptr ? machine->index : 0;
  const auto place = static_cast<std::size_t>(kind);
  const Track track{first_cpu_track | std::uint64_t{index} << 36U | (cpu ? *cpu + std::uint64_t{1} : 0) << 2U | place,
                    index};
  writer_->describe(track, begin_, [cpu, place](Message& descriptor) {
    add_text(descriptor, track_descriptor::name, cpu ? fmt::format("CPU {} {}", *cpu, names[place]) : names[place]);
  });
  return track;
}

}  // namespace tracebraid::tools::perfetto
