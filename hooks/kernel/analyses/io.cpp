#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <map>
#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

enum Direction : std::uint8_t { read, written };
using Bytes = std::array<std::uint64_t, 2>;  ///< By direction.

class InputOutput {
 public:
  struct Totals {
    PerThread<Bytes> threads;
    std::vector<PerName<Bytes>> files;  ///< By machine.
    /// By name, and by the index of the thread.
    absl::flat_hash_map<std::pair<const Name*, std::uint32_t>, Bytes> unknown_files;
    std::map<std::tuple<std::uint32_t, std::uint64_t, bool>, Histogram> requests;

    void add(const Thread& thread, const Name& file, Direction direction, std::uint64_t bytes) {
      threads[&thread][direction] += bytes;
      (file.is_real ? files[thread.machine->index][&file] : unknown_files[{&file, thread.index}])[direction] += bytes;
    }
  };

  explicit InputOutput(const Setup& setup) : state_{&setup.require<State>(Follow::files)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.files.resize(state_->machines().size());
    state_->on_syscall(setup, [&totals](const AlikeCalls& calls) {
      const Syscall& first = calls.first;
      if (first.source == nullptr && first.destination == nullptr) return;
      std::uint64_t bytes = 0;
      calls.for_each([&bytes](const Syscall& call) { bytes += std::max<std::int64_t>(call.result, 0); });
      if (bytes != 0 && first.source != nullptr) totals.add(*first.thread, *first.source, read, bytes);
      if (bytes != 0 && first.destination != nullptr) totals.add(*first.thread, *first.destination, written, bytes);
    });
    state_->on_block_request(setup, [&totals](const BlockRequest& request) {
      totals.requests[{request.machine->index, request.device, request.is_write}].add(request.end - request.begin);
    });
  }

  void finish(const Totals& totals, Results& results) const {
    const auto in = sum<std::uint64_t>("read_bytes");
    const auto out = sum<std::uint64_t>("write_bytes");
    const auto total = sum<std::uint64_t>("total_bytes");
    auto threads = results.table("io_by_thread", host_column(), tid_column(), comm_column(), in, out, total);
    threads.title("Bytes moved by each thread").order_by({"-total_bytes", "tid"}).cut_to(results.top);
    std::vector<const Thread*> by_index;
    for (const auto& [thread, use] : totals.threads.entries()) {
      threads.add(thread->machine->host, thread->tid, thread->comm, use[read], use[written], use[read] + use[written]);
      by_index.resize(thread->index + std::size_t{1});
      by_index.back() = thread;
    }

    auto files = results.table("io_by_file", host_column(), key<std::string>("file"), in, out, total);
    files.title("Bytes moved, by file")
        .order_by({"-total_bytes", "file"})
        .cut_to(results.top)
        .prominence(Prominence::detail);
    // Sorting the table makes up for the lack of an order here.
    absl::flat_hash_map<std::pair<std::uint32_t, std::string>, Bytes> unknown;
    unknown.reserve(totals.unknown_files.size());
    const auto add_file = [&](std::uint32_t machine, const std::string& name, const Bytes& bytes) {
      files.add(state_->machines()[machine]->host, name, bytes[read], bytes[written], bytes[read] + bytes[written]);
    };
    for (const Machine* machine : state_->machines()) {
      for (const auto& [name, bytes] : totals.files[machine->index].entries())
        add_file(machine->index, name->text, bytes);
    }
    for (const auto& [file, bytes] : totals.unknown_files) {
      const Thread& thread = *by_index.at(file.second);
      add_up(unknown[{thread.machine->index, file.first->text + " of " + owner_of(thread)}], bytes);
    }
    for (const auto& [file, bytes] : unknown) add_file(file.first, file.second, bytes);
    all_need(results, state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit), syscall_events);

    LatencyTable requests{results, "block_latency", key<std::uint64_t>("dev").in(Unit::device), key<std::string>("op")};
    requests->title("Disk requests").order_by({"dev", "op"});
    requests->needs(state_->may_have(Fact::block_issue) && state_->may_have(Fact::block_complete),
                    "block_rq_issue and block_rq_complete");
    for (const auto& [kind, durations] : totals.requests) {
      const auto& [machine, device, is_write] = kind;
      requests.add(state_->machines()[machine]->host, device, is_write ? "write" : "read", durations);
    }
    drop_lone_host(*state_, results);
  }

 private:
  /// A descriptor's number means something only in its process.
  [[nodiscard]] std::string owner_of(const Thread& thread) const {
    const Thread* const leader = state_->leader_of(thread);
    return label_of(leader != nullptr ? *leader : thread);
  }

  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_io(Registry& registry) {
  registry.add_mergeable<kernel::InputOutput>("io",
                                              "Bytes read and written by thread and by file, and the latency of disks");
}
