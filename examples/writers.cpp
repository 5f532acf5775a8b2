#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;

struct Writers {
  using Totals = std::map<std::string, std::int64_t>;

  static void subscribe(tb::Setup& setup, Totals& bytes) {
    const auto& kernel = setup.require<tb::kernel::State>(tb::kernel::Follow::syscalls);
    kernel.on_syscall(setup, [&bytes](const tb::kernel::Syscall& call) {
      if (call.result > 0 && call.name->text == "write") bytes[call.thread->comm] += call.result;
    });
  }

  static void finish(const Totals& bytes, tb::Results& results) {
    results.table("writers", tb::key<std::string>("comm"), tb::sum<std::int64_t>("bytes")).add_rows(bytes);
  }
};

TRACEBRAID_PLUGIN(registry) { registry.add_mergeable<Writers>("writers", "Bytes written by each thread"); }
