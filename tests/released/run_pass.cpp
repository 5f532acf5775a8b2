#include <iostream>
#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;

// Finds the longest wait, and then asks what each CPU was doing in the middle of it.
int main(int argc, char** argv) try {
  const tb::TraceSet traces = tb::open({argv + 1, argv + argc});
  tb::Registry registry = tb::builtin_hooks();
  tb::Pass pass{.hooks = {"sched"}};
  tb::kernel::Checkpoints checkpoints{traces};
  checkpoints.record_during(registry, pass);
  const tb::Results results = tb::run(traces, registry, pass);

  const tb::Table& worst = results.at("sched_worst");
  const auto first = [&worst](const char* column) { return tb::Time{std::get<std::int64_t>(worst.at(0, column))}; };
  tb::write_csv(std::cout, checkpoints.state_at(first("wakeup_ns") + first("wait_ns") / 2).at("cpus"));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
