#include "hooks/kernel/causes/history_recorder.hpp"

namespace tracebraid::kernel {
namespace {

StepActivity activity_of(WakeCause cause) {
  if (cause == WakeCause::disk) return StepActivity::disk;
  if (cause == WakeCause::timer) return StepActivity::timer;
  if (cause == WakeCause::network) return StepActivity::network;
  return cause == WakeCause::interrupt ? StepActivity::interrupt : StepActivity::unknown;
}

}  // namespace

const Name* BlockedFunctions::named(std::string_view function) {
  const std::scoped_lock lock{mutex_};
  auto found = names_.find(function);
  if (found == names_.end()) found = names_.emplace(function, Name{std::string{function}}).first;
  return &found->second;
}

void HistoryRecorder::listen(OrderedSetup& setup, const State& state) {
  state_ = &state;
  setup.require<State>(topics);
  state.on_status(setup, [this](const StatusPeriod& period) { add(period); });
  state.on_slice(setup, [this](const Slice& slice) {
    if (!concerns(slice)) return;
    output_(
        holders_of(*slice.thread->machine, slice.cpu),
        {.begin = slice.begin, .end = slice.end, .other = remember(*slice.thread), .priority = slice.thread->priority});
  });
  state.on_interrupt(setup, [this](const Interrupt& interrupt) {
    if (interrupt.thread == nullptr || interrupt.thread->tid == 0 || !concerns(interrupt)) return;
    output_(interrupts_of(interrupt.thread->index), {.begin = interrupt.begin,
                                                     .end = interrupt.end,
                                                     .activity = StepActivity::interrupted,
                                                     .detail = {.interrupt = interrupt.name}});
  });
  listen_for_reasons(setup);
  if (PacketSenders::is_possible(state)) senders_.listen(setup, state);
}

void HistoryRecorder::listen_for_reasons(OrderedSetup& setup) {
  Subscription reasons = state_->subscribe(setup, Fact::blocked_reason);
  has_reasons_ = !reasons.types().empty();
  if (!has_reasons_) return;
  constexpr std::array<std::string_view, 2> names_of_flag{"io_wait", "iowait"};
  reasons.unfiltered().call([this, tid = IntegerField{reasons.types(), "$payload.pid"},
                             is_for_io = IntegerField{reasons.types(), names_of_flag},
                             caller = TextField{reasons.types(), "caller"}](const Event& event) {
    Blocking& blocking = blockings_[{state_->machine_of(*event.tracefile().trace), event[tid].value_or(0)}];
    const std::string_view place = event[caller].value_or("");
    blocking.function = place.empty() ? nullptr : functions_->named(place.substr(0, place.find('+')));
    blocking.is_for_io = event[is_for_io].value_or(0) != 0;
  });
}

void HistoryRecorder::add(const StatusPeriod& period) {
  const Thread& thread = *period.thread;
  Blocking* const blocking = has_reasons_ ? &blockings_[{thread.machine, thread.tid}] : nullptr;
  const bool may_have_reason = period.status == Status::blocked || period.asleep_since;
  // Some kernels give the reason at the switch-out, while the thread still runs.
  const bool keeps_reason = may_have_reason || period.status == Status::running;
  if (blocking != nullptr && (blocking->sleep || !keeps_reason)) release(*blocking);
  if (!concerns(period)) return;

  const Timeline timeline = statuses_of(remember(thread));
  History::Record record{.begin = period.begin, .end = period.end};
  record.is_cut_short =
      period.is_cut_short && period.status != Status::unknown && period.end < thread.machine->span.end;
  if (period.status == Status::running) {
    record.activity = StepActivity::running;
  } else if (period.status == Status::runnable) {
    record.activity = StepActivity::runnable;
    record.priority = thread.priority;
    record.detail.cpu = period.cpu;
  } else {
    record.begin = std::clamp(period.asleep_since.value_or(period.begin), period.begin, period.end);
    if (period.begin < record.begin) output_(timeline, {.begin = period.begin, .end = record.begin});
    if (record.begin == record.end) return;
    describe_sleep(period, record);
  }
  if (blocking == nullptr || !may_have_reason) return output_(timeline, record);
  blocking->thread = thread.index;
  blocking->sleep = record;
}

void HistoryRecorder::describe_sleep(const StatusPeriod& sleep, History::Record& record) {
  record.activity = activity_of(sleep.cause);
  if (sleep.status == Status::sleeping || sleep.status == Status::blocked) record.asleep_since = sleep.begin;
  record.detail = {.call = sleep.call, .file = sleep.file, .futex = sleep.futex};
  if (sleep.cause == WakeCause::disk && sleep.device) record.detail.device = static_cast<std::uint32_t>(*sleep.device);
  if (sleep.cause == WakeCause::interrupt) record.detail.interrupt = sleep.waking_interrupt;

  const auto [waker, time] =
      sleep.cause == WakeCause::network ? senders_.behind_wake() : PacketSenders::Sending{sleep.waker, sleep.end};
  if (waker == nullptr) return;
  record.other = remember(*waker);
  record.other_acted_at = time;
}

void HistoryRecorder::release(Blocking& blocking) {
  auto [thread, sleep, function, is_for_io] = std::exchange(blocking, {});
  if (!sleep) return;
  sleep->detail.blocked_in = function;
  if (is_for_io) {
    sleep->activity = StepActivity::disk;
    sleep->other = no_thread;
  }
  output_(statuses_of(thread), *sleep);
}

void HistoryRecorder::finish() {
  for (auto& [tid, blocking] : blockings_) release(blocking);
}

}  // namespace tracebraid::kernel
