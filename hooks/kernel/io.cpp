#include <map>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/tables.hpp"

namespace tracebraid::kernel {
namespace {

class InputOutput final : public Hook {
 public:
  explicit InputOutput(OrderedSetup& setup) : state_{&setup.require<State>()}, files_(state_->machines().size()) {
    state_->on_syscalls(setup, [this](std::span<const Syscall> calls) { add(calls); });
    state_->on_block_request(setup, [this](const Event& /*event*/, const BlockRequest& request) {
      requests_[{request.machine->index, request.device, request.is_write}].add(length_ns(request));
    });
  }

  void finish(Results& results) override {
    const auto read = sum<std::uint64_t>("read_bytes");
    const auto written = sum<std::uint64_t>("write_bytes");
    const auto total = sum<std::uint64_t>("total_bytes");
    auto threads = results.table("io_by_thread", host_column(), tid_column(), comm_column(), read, written, total);
    threads.title("Bytes moved by each thread").order_by({"-total_bytes", "tid"});
    for (const auto& [thread, bytes] : threads_)
      threads.add(thread->machine->host, thread->tid, thread->comm, bytes.read, bytes.written,
                  bytes.read + bytes.written);

    auto files = results.table("io_by_file", host_column(), key<std::string>("file"), read, written, total);
    files.title("Bytes moved, by file").order_by({"-total_bytes", "file"}).prominence(Prominence::detail);
    for (const Machine* machine : state_->machines()) {
      for (const auto& [file, bytes] : files_[machine->index])
        files.add(machine->host, file->text, bytes.read, bytes.written, bytes.read + bytes.written);
    }
    for (Table& table : results.tables)
      TableWriter<>{table}.needs(state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit),
                                 syscall_events);

    LatencyTable requests{results, "block_latency", key<std::uint64_t>("dev"), key<std::string>("op")};
    requests->title("Disk requests").order_by({"dev", "op"});
    requests->needs(state_->may_have(Fact::block_issue) && state_->may_have(Fact::block_complete),
                    "block_rq_issue and block_rq_complete");
    for (const auto& [kind, durations] : requests_) {
      const auto& [machine, device, is_write] = kind;
      requests.add(*state_->machines()[machine], device, is_write ? "write" : "read", durations);
    }
    drop_lone_host(*state_, results);
  }

 private:
  struct Bytes {
    std::uint64_t read = 0;
    std::uint64_t written = 0;
  };

  void add(std::span<const Syscall> calls) {
    // Which calls moved bytes cannot be predicted, so they are picked out without a branch.
    moved_.resize(calls.size());
    auto end = moved_.begin();
    for (const Syscall& call : calls) {
      *end = &call;
      end += static_cast<int>(call.result > 0) &
             static_cast<int>(std::max(call.source, call.destination, std::less{}) != nullptr);
    }
    for (const Syscall* call : std::span{moved_.begin(), end}) {
      if (call->source != nullptr) count(*call, call->source, &Bytes::read);
      if (call->destination != nullptr) count(*call, call->destination, &Bytes::written);
    }
  }
  [[gnu::always_inline]] void count(const Syscall& call, const Name* file, std::uint64_t Bytes::* direction) {
    Bytes& of_thread = threads_[call.thread];
    Bytes& of_file = files_[call.thread->machine->index][file];
    const auto bytes = static_cast<std::uint64_t>(call.result);
    of_thread.*direction += bytes;
    of_file.*direction += bytes;
  }

  const State* state_;
  std::vector<const Syscall*> moved_;
  Per<Thread, Bytes> threads_;
  std::vector<Per<Name, Bytes>> files_;
  std::map<std::tuple<std::uint32_t, std::uint64_t, bool>, Histogram> requests_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_io(Registry& registry) {
  registry.add_ordered<kernel::InputOutput>("io",
                                            "Bytes read and written by thread and by file, and the latency of disks");
}
