#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/listing.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/text.hpp>

#include "hooks/kernel/events/bound_mapping.hpp"

namespace tracebraid::kernel {
namespace {

constexpr ListColumn number(std::string_view name, Unit unit = Unit::none) {
  return {name, ListColumn::Type::integer, unit};
}
constexpr ListColumn text(std::string_view name) { return {name, ListColumn::Type::text}; }

template <std::integral T>
ListCell cell(T value) {
  return {static_cast<std::int64_t>(value), {}, false};
}
ListCell cell(Time time) { return cell(time.count()); }
ListCell cell(std::string_view value) { return {0, value, value.empty()}; }
ListCell cell(const Name* name) { return name != nullptr ? cell(name->text) : ListCell{}; }
template <class T>
ListCell cell(const std::optional<T>& value) {
  return value ? cell(*value) : ListCell{};
}
ListCell tid_of(const Thread* thread) { return thread != nullptr ? cell(thread->tid) : ListCell{}; }
ListCell comm_of(const Thread* thread) { return thread != nullptr ? cell(thread->comm) : ListCell{}; }
ListCell pid_of(const Thread* thread) { return thread != nullptr ? cell(thread->pid) : ListCell{}; }

/// The columns are chosen before there is a state to ask.
bool shows_host(const TraceSet& traces) {
  return has_several_hosts(traces) || std::ranges::count_if(traces.traces(), is_kernel_trace) > 1;
}

struct ListRequest {
  Time longer_than;
  detail::MakeRowOutput make_output;
};

class FactRows;

struct ListKind {
  std::string_view name;
  std::vector<ListColumn> own_columns;
  void (FactRows::*listen)(Setup&) = nullptr;  ///< Null for spans, which are no facts of the kernel.
  std::vector<Fact> needed_facts{};
  std::string_view needed_events{};
};

/// Encodes one worker's facts.
class FactRows {
 public:
  FactRows(Setup& setup, const ListRequest& request)
      : state_{&setup.require<State>(Follow::nothing)},
        longer_than_{request.longer_than},
        shows_host_{shows_host(setup.traces())},
        output_{request.make_output(&setup)} {}

  void list_waits(Setup& setup) {
    state_->on_wait(setup, [this](const Event& /*event*/, const Wait& wait) {
      add(wait, wait.cpu, *wait.thread->machine, cell(wait.priority), tid_of(wait.waker),
          wait.waking_interrupt != nullptr ? cell(wait.waking_interrupt) : comm_of(wait.waker));
    });
  }

  void list_preemptions(Setup& setup) {
    state_->on_preemption(setup, [this](const Event& /*event*/, const Wait& wait) {
      add(wait, wait.cpu, *wait.thread->machine, cell(wait.priority));
    });
  }

  void list_sleeps(Setup& setup) {
    setup.require<State>(Follow::files | Follow::interrupts | Follow::requests);
    state_->on_status(setup, [this, range_begin = setup.range().begin](const StatusPeriod& sleep) {
      const bool is_asleep = sleep.status == Status::sleeping || sleep.status == Status::blocked;
      if (!is_asleep || sleep.is_cut_short || sleep.end < range_begin) return;
      add(sleep, std::nullopt, *sleep.thread->machine, cell(to_string(sleep.status)), cell(sleep.call),
          cell(sleep.file), cell(to_string(sleep.cause)), tid_of(sleep.waker),
          sleep.waker != nullptr ? comm_of(sleep.waker) : cell(sleep.waking_interrupt));
    });
  }

  void list_slices(Setup& setup) {
    // Slices are cut to the range, so that they add up to the tables of CPU time.
    // A live source's intervals do not cut them: each is listed where it ends.
    const bool goes_on = setup.live_interval() != nullptr && setup.live_interval()->goes_on;
    state_->on_slice(setup, [this, goes_on, range_begin = setup.pass().begin.value_or(earliest)](Slice slice) {
      if (goes_on && slice.status == Status::running) return;
      if (slice.begin < range_begin && slice.end <= range_begin) return;
      slice.begin = std::max(slice.begin, range_begin);
      add(slice, slice.cpu, *slice.thread->machine, cell(to_string(slice.status)));
    });
  }

  void list_syscalls(Setup& setup) {
    setup.require<State>(Follow::files);
    state_->on_syscall(setup, [this](const Event& event, const Syscall& call) {
      const std::string error = call.failed() ? error_name(call) : std::string{};
      const bool reads = call.source != nullptr;
      add(call, event.cpu(), *call.thread->machine, cell(call.name), call.has_result ? cell(call.result) : ListCell{},
          cell(error), cell(reads ? call.source : call.destination), cell(reads ? call.destination : nullptr));
    });
  }

  void list_interrupts(Setup& setup) {
    state_->on_interrupt(setup, [this](const Event& /*event*/, const Interrupt& interrupt) {
      add(interrupt, interrupt.cpu, *interrupt.machine, cell(interrupt.is_soft ? "soft" : "hard"),
          cell(interrupt.number), cell(interrupt.name));
    });
  }

  void list_requests(Setup& setup) {
    state_->on_block_request(setup, [this](const Event& event, const BlockRequest& request) {
      add(request, event.cpu(), *request.machine, cell(request.device), cell(request.is_write ? "write" : "read"),
          cell(request.sector), cell(request.size_bytes));
    });
  }

 private:
  void add(const auto& fact, std::optional<unsigned> cpu, const Machine& machine, const auto&... own) {
    if (fact.end - fact.begin <= longer_than_) return;
    const std::array row{cell(fact.begin),     cell(fact.end - fact.begin), cell(cpu), tid_of(fact.thread),
                         comm_of(fact.thread), pid_of(fact.thread),         own...,    cell(machine.host)};
    output_.add(std::span{row}.first(row.size() - (shows_host_ ? 0 : 1)));
  }

  const State* state_;
  Time longer_than_;
  bool shows_host_;
  detail::RowOutput output_;
};

class FactLister {
 public:
  FactLister(const Setup& setup, ListRequest request, const ListKind* kind)
      : request_{std::move(request)}, kind_{kind}, state_{&setup.require<State>(Follow::nothing)} {}

  void subscribe(Setup& setup) const { (setup.keep<FactRows>(setup, request_).*kind_->listen)(setup); }

  void finish(Results& results) const {
    if (std::ranges::all_of(kind_->needed_facts, [this](Fact fact) { return state_->may_have(fact); })) return;
    results.notes.push_back(fmt::format("To list {}, record {}.", kind_->name, kind_->needed_events));
  }

 private:
  ListRequest request_;
  const ListKind* kind_;
  const State* state_;
};

/// Spans are paired in order, so their rows are encoded in order too.
class SpanLister {
 public:
  struct Totals {
    InOrder<SpanPairing> pairing;
    std::uint64_t rows = 0;
  };

  SpanLister(const Setup& setup, const ListRequest& request)
      : longer_than_{request.longer_than},
        shows_host_{shows_host(setup.traces())},
        output_{request.make_output(nullptr)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.pairing.emplace(setup, SpanEvents::from_options(setup),
                           [this, &totals](const Span& span) { add(span, totals.rows); });
  }

  void finish(const Totals& totals, Results& results) const {
    output_.consume();
    results.notes = totals.pairing->notes();
    if (!totals.pairing->has_events())
      results.notes.emplace_back(
          "No event of the trace makes spans by itself. Name their events with --from and --to.");
  }

 private:
  void add(const Span& span, std::uint64_t& rows) const {
    constexpr std::uint64_t rows_in_chunk = 1024;
    if (span.end - span.begin <= longer_than_) return;
    const std::array row{cell(span.begin),
                         cell(span.end - span.begin),
                         cell(span.cpu),
                         cell(span.tid),
                         cell(span.comm),
                         cell(span.pid),
                         cell(span.name),
                         cell(span.key),
                         cell(span.machine != nullptr ? span.machine->host : span.trace->host)};
    output_.add(std::span{row}.first(row.size() - (shows_host_ ? 0 : 1)));
    if (++rows % rows_in_chunk == 0) output_.consume();
  }

  Time longer_than_;
  bool shows_host_;
  detail::RowOutput output_;
};

const std::vector<ListKind>& kinds() {
  static const std::vector<ListKind> all{
      {"waits",
       {number("prio"), number("waker_tid"), text("waker")},
       &FactRows::list_waits,
       {Fact::context_switch, Fact::wakeup},
       wait_events},
      {"preemptions", {number("prio")}, &FactRows::list_preemptions, {Fact::context_switch}, switch_events},
      {"sleeps",
       {text("state"), text("call"), text("file"), text("cause"), number("waker_tid"), text("waker")},
       &FactRows::list_sleeps,
       {Fact::context_switch, Fact::wakeup},
       wait_events},
      {"slices", {text("end_state")}, &FactRows::list_slices, {Fact::context_switch}, switch_events},
      {"syscalls",
       {text("name"), number("ret"), text("error"), text("file"), text("to_file")},
       &FactRows::list_syscalls,
       {Fact::syscall_entry, Fact::syscall_exit},
       syscall_events},
      {"interrupts",
       {text("kind"), number("number"), text("name")},
       &FactRows::list_interrupts,
       {Fact::interrupt_exit},
       "irq_handler and softirq entries and exits"},
      {"requests",
       {number("dev", Unit::device), text("op"), number("sector"), number("bytes", Unit::bytes)},
       &FactRows::list_requests,
       {Fact::block_issue, Fact::block_complete},
       "block_rq_issue and block_rq_complete"},
      {"spans", {text("name"), text("key")}},
  };
  return all;
}

const ListKind& kind_named(std::string_view name) {
  const auto found = std::ranges::find(kinds(), name, &ListKind::name);
  if (found != kinds().end()) return *found;
  const std::string near = suggestion(name, list_kinds());
  throw UsageError{fmt::format("there is no list of \"{}\"{}", printable(name),
                               near.empty() ? fmt::format("; the kinds are {}", fmt::join(list_kinds(), ", ")) : near)};
}

}  // namespace
}  // namespace tracebraid::kernel

namespace tracebraid {

std::vector<std::string> list_kinds() {
  std::vector<std::string> names;
  for (const kernel::ListKind& kind : kernel::kinds()) names.emplace_back(kind.name);
  return names;
}

std::vector<ListColumn> list_columns(const TraceSet& traces, std::string_view kind) {
  using kernel::number;
  using kernel::text;
  std::vector<ListColumn> columns{number("begin_ns", Unit::timestamp),
                                  number("duration_ns", Unit::nanoseconds),
                                  number("cpu"),
                                  number("tid"),
                                  text("comm"),
                                  number("pid")};
  std::ranges::copy(kernel::kind_named(kind).own_columns, std::back_inserter(columns));
  if (kernel::shows_host(traces)) columns.push_back(text("host"));
  return columns;
}

void detail::add_listing(Registry& registry, Pass& pass, std::string_view kind_name, std::optional<Time> longer_than,
                         const MakeRowOutput& make_output) {
  const kernel::ListKind& kind = kernel::kind_named(kind_name);
  const kernel::ListRequest request{longer_than.value_or(Time::min()), make_output};
  if (kind.listen != nullptr) {
    registry.add_mergeable<kernel::FactLister>("list", "A row for each fact of one kind", request, &kind);
  } else {
    registry.add_mergeable<kernel::SpanLister>("list", "A row for each span", request);
  }
  if (std::ranges::count(pass.hooks, "list") == 0) pass.hooks.emplace_back("list");
}

}  // namespace tracebraid
