#include <absl/container/flat_hash_map.h>

#include <map>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/raw_events.hpp>
#include <tracebraid/ordered_records.hpp>
#include <tracebraid/symbols.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

using Id = std::optional<std::int64_t>;
using Count = std::optional<std::uint64_t>;

/// What has its own event for freeing: `kfree`, or `kmem_cache_free`.
enum Allocator : std::uint8_t { general, cache };

/// A call site's address. A text trace gives only its symbol, and then this is the hash of that.
using Site = std::pair<std::uint32_t, std::uint64_t>;  ///< After the index of its trace.

struct Allocated {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::string symbol{};  ///< Only from a text trace.

  void merge(const Allocated& other) {
    count += other.count;
    bytes += other.bytes;
    if (symbol.empty()) symbol = other.symbol;
  }
};

struct Held {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unknown_bytes = 0;
};

/// The allocations that have not been freed. It must be given them in order.
class LiveAllocations {
 public:
  struct Allocation {
    Time time{};
    std::uint64_t site = 0;
    std::uint32_t bytes = 0;
    Allocator allocator = general;
  };
  struct Record {
    std::uint64_t pointer = 0;
    std::uint32_t trace = 0;
    bool is_allocation = false;  ///< Otherwise the memory is freed.
    Allocation allocation{};
  };
  static constexpr std::size_t most = 7'000'000;

  explicit LiveAllocations(std::size_t traces) : by_trace_(traces) {}

  void add(const Record& record) {
    auto& live = by_trace_[record.trace];
    // Not all ways of freeing have an event, but memory that is handed out again must have been freed.
    if (record.is_allocation && (live.size() < most || live.contains(record.pointer))) {
      live.insert_or_assign(record.pointer, record.allocation);
    } else if (record.is_allocation) {
      not_followed_[{record.trace, record.allocation.site}].unknown_bytes += record.allocation.bytes;
    } else {
      live.erase(record.pointer);
    }
  }

  [[nodiscard]] bool has_overflowed() const { return !not_followed_.empty(); }

  /// `is_sure(trace, allocation)` says whether the trace would show that it was freed.
  [[nodiscard]] absl::flat_hash_map<Site, Held> held(const auto& is_sure) const {
    auto by_site = not_followed_;
    for (std::uint32_t trace = 0; trace < by_trace_.size(); ++trace) {
      for (const auto& [pointer, allocation] : by_trace_[trace]) {
        Held& own = by_site[{trace, allocation.site}];
        const bool is_held = is_sure(trace, allocation);
        own.count += is_held ? 1 : 0;
        (is_held ? own.bytes : own.unknown_bytes) += allocation.bytes;
      }
    }
    return by_site;
  }

 private:
  std::vector<absl::flat_hash_map<std::uint64_t, Allocation>> by_trace_;  ///< By pointer.
  absl::flat_hash_map<Site, Held> not_followed_;
};

/// What one trace shows of how memory is freed.
struct Evidence {
  std::array<std::uint64_t, 2> frees{};  ///< By allocator.
  Greatest<Time> last_loss_end{earliest};
};

class Memory {
 public:
  struct Totals {
    PerThread<std::uint64_t> faults;
    /// Those of threads that the state does not know: by trace, and by tid if the event has one.
    std::map<std::pair<std::uint32_t, Id>, std::uint64_t> other_faults;
    std::uint64_t fault_events = 0;
    absl::flat_hash_map<Site, Allocated> allocated;
    std::uint64_t allocation_events = 0;
    std::vector<Evidence> evidence;  ///< By trace.
    InOrder<LiveAllocations> live;
  };

  explicit Memory(const Setup& setup) : traces_{setup.traces()}, state_{&setup.require<State>(Follow::threads)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.evidence.resize(traces_.traces().size());
    totals.live.emplace(traces_.traces().size());
    const Records records{setup, [&totals](const Record& record) { totals.live->add(record); }};
    count_faults(setup, totals);
    follow_allocations(setup, totals, records, general,
                       {"kmalloc", "kmalloc_node", "kmem_kmalloc", "kmem_kmalloc_node"});
    follow_allocations(setup, totals, records, cache, {"kmem_cache_alloc", "kmem_cache_alloc_node"});
    follow_frees(setup, totals, records, general, {"kfree", "kmem_kfree"});
    follow_frees(setup, totals, records, cache, {"kmem_cache_free"});
    setup.on_gap([this, &totals](const Gap& gap) {
      for (const Trace& trace : traces_.traces()) {
        if (hides_events_of(gap, trace)) totals.evidence[trace.index].last_loss_end.add(gap.end);
      }
    });
  }

  void finish(const Totals& totals, Results& results) const {
    write_faults(totals, results);
    write_kernel_memory(totals, results);
    drop_lone_host(*state_, results);
  }

 private:
  using Record = LiveAllocations::Record;
  using Records = OrderedRecords<Record>;
  using Names = std::initializer_list<std::string_view>;

  void count_faults(Setup& setup, Totals& totals) const {
    Subscription events = setup.subscribe(kernel_types(traces_, {"page_fault_user", "x86_exceptions_page_fault_user"}));
    events.unfiltered().call([this, &totals, own_tid = events.field<Id>("common_pid")](const Event& event) {
      ++totals.fault_events;
      if (!event.is_selected()) return;
      const Thread* const thread = state_->thread_of(event);
      ++(thread != nullptr ? totals.faults[thread]
                           : totals.other_faults[{event.tracefile().trace->index, event[own_tid]}]);
    });
  }

  void follow_allocations(Setup& setup, Totals& totals, Records records, Allocator allocator, Names names) const {
    Subscription events = setup.subscribe(kernel_types(traces_, names, {"ptr", "bytes_alloc"}));
    events.unfiltered().call([&totals, records, allocator, pointer = events.field<std::uint64_t>("ptr"),
                              size = events.field<std::uint64_t>("bytes_alloc"),
                              address = events.field<Count>("call_site"),
                              symbol = events.field<std::optional<std::string_view>>("call_site")](const Event& event) {
      ++totals.allocation_events;
      Record record{event[pointer], event.tracefile().trace->index};
      // A null pointer is a failure, and a size of 0 gets a pointer that all such requests share.
      if (record.pointer == 0 || event[size] == 0) return;
      if (event.is_selected()) {
        const Count known = event[address];
        const std::string_view text = known ? "" : event[symbol].value_or("");
        const std::uint64_t site = known ? *known : std::hash<std::string_view>{}(text);
        const auto bytes = static_cast<std::uint32_t>(std::min<std::uint64_t>(event[size], UINT32_MAX));
        Allocated& own = totals.allocated[{record.trace, site}];
        if (own.count++ == 0) own.symbol = text;
        own.bytes += bytes;
        record.is_allocation = true;
        record.allocation = {event.time(), site, bytes, allocator};
      }
      records.add(record);
    });
  }

  /// Whatever the filter, memory that any thread frees is no longer held.
  void follow_frees(Setup& setup, Totals& totals, Records records, Allocator allocator, Names names) const {
    Subscription events = setup.subscribe(kernel_types(traces_, names, {"ptr"}));
    events.unfiltered().call(
        [&totals, records, allocator, pointer = events.field<std::uint64_t>("ptr")](const Event& event) {
          const std::uint32_t trace = event.tracefile().trace->index;
          ++totals.evidence[trace].frees[allocator];
          if (event[pointer] != 0) records.add({event[pointer], trace});
        });
  }

  void write_faults(const Totals& totals, Results& results) const {
    auto table =
        results.table("page_faults", host_column(), local<Id>("tid"), comm_column(), sum<std::uint64_t>("count"));
    table.title("Page faults in user mode")
        .order_by({"-count", "tid"})
        .needs(totals.fault_events != 0, "page_fault_user");
    for (const auto& [thread, count] : totals.faults.entries())
      table.add(thread->machine->host, thread->tid, thread->comm, count);

    std::map<std::pair<std::uint32_t, Id>, std::string> names;
    for (const Trace& trace : traces_.traces()) {
      for (const auto& [tid, name] : trace.thread_names) names[{trace.index, tid}] = name;
    }
    for (const auto& [thread, count] : totals.other_faults)
      table.add(host_of(*state_, traces_.traces()[thread.first]), thread.second, names[thread], count);
  }

  [[nodiscard]] bool would_show_free(const std::vector<Evidence>& evidence, std::uint32_t trace,
                                     const LiveAllocations::Allocation& allocation) const {
    const Coverage& coverage = traces_.traces()[trace].coverage;
    return !coverage.some_cpus && !coverage.some_threads && !coverage.sampled &&
           evidence[trace].frees[allocation.allocator] != 0 && allocation.time >= *evidence[trace].last_loss_end;
  }

  void write_kernel_memory(const Totals& totals, Results& results) const {
    auto table = results.table("kernel_memory", host_column(), key<Count>("call_site").in(Unit::address),
                               key<std::string>("symbol"), sum<std::uint64_t>("count"),
                               sum<std::uint64_t>("allocated_bytes"), sum<std::uint64_t>("held_count"),
                               sum<std::uint64_t>("held_bytes"), sum<std::uint64_t>("unknown_bytes"));
    table.title("Kernel memory, by call site")
        .order_by({"-held_bytes", "-allocated_bytes"})
        .needs(totals.allocation_events != 0, "kmalloc, kfree, kmem_cache_alloc and kmem_cache_free");
    auto held = totals.live->held(std::bind_front(&Memory::would_show_free, this, std::cref(totals.evidence)));
    bool has_unknown = false;
    for (const auto& [site, allocated] : totals.allocated) {
      const Trace& trace = traces_.traces()[site.first];
      const auto symbol = trace.symbols ? symbol_at(*trace.symbols, site.second) : std::nullopt;
      const Held& own = held[site];
      table.add(host_of(*state_, trace), allocated.symbol.empty() ? Count{site.second} : std::nullopt,
                symbol.value_or(allocated.symbol), allocated.count, allocated.bytes, own.count, own.bytes,
                own.unknown_bytes);
      has_unknown |= own.unknown_bytes != 0;
    }
    if (totals.live->has_overflowed()) {
      results.notes.push_back("Over " + format_count(LiveAllocations::most) +
                              " allocations were held at once. Further ones count as unknown_bytes.");
    } else if (has_unknown) {
      results.notes.emplace_back(
          "unknown_bytes is kernel memory that may have been freed where the trace cannot show it. Record kfree and "
          "kmem_cache_free on all CPUs, with larger buffers.");
    }
  }

  TraceSet traces_;
  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_memory(Registry& registry) {
  registry.add_mergeable<kernel::Memory>("memory", "Page faults by thread, and kernel memory by call site");
}
