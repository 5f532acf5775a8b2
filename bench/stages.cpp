#include <fmt/core.h>

#include <tracebraid/internal/measuring.hpp>

#include "bench/suite.hpp"
#include "engine/hooks/router.hpp"
#include "engine/merge/window.hpp"

namespace bench {
namespace {

namespace tb = tracebraid;

void add_by_threads(const std::string& name, const LazyTraces& traces,
                    const std::function<void(benchmark::State&, unsigned)>& work) {
  const auto body = [traces, work](benchmark::State& state) {
    measure(state, traces(), [&] { work(state, static_cast<unsigned>(state.range(0))); });
  };
  add(name, body)->ArgName("threads")->RangeMultiplier(2)->Range(1, tb::default_threads());
}

void add_pass(const std::string& name, const LazyTraces& traces, const std::vector<std::string>& hooks) {
  add_by_threads("pass/" + name, traces,
                 [traces, hooks, registry = tb::builtin_hooks()](benchmark::State& state, unsigned threads) {
                   const tb::Pass pass{.hooks = hooks, .threads = threads};
                   if (threads == 1) return void(tb::run(traces(), registry, pass));
                   tb::PassProfile profile;
                   tb::run_measured(traces(), registry, pass, profile);
                   state.counters["serial_share"] = profile.serial_share();
                 });
}

/// The cost of reaching a callback through the table, on one decoded block.
void dispatch(benchmark::State& state, const tb::TraceSet& traces) {
  const tb::Registry registry = tb::builtin_hooks();
  const tb::Pass pass;
  tb::PassInputs inputs{&traces, &registry, &pass};
  tb::HookGroup hooks{inputs, true};
  hooks.add(registry.at("order"));
  const tb::Router router{{hooks.requests().subscriptions.data()}, traces.types().size()};
  tb::Block block;
  block.load(traces,
             **std::ranges::max_element(traces.tracefiles(), {}, [](auto* file) { return file->blocks.size(); }), 0);
  while (state.KeepRunning()) router.deliver(block, true);
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(block.records.size()));
}

}  // namespace

void add_stages(const LazyTraces& traces) {
  add("open/sample", [](benchmark::State& state) {
    while (state.KeepRunning()) tb::open({SAMPLE_TRACE});
  });
  add_by_threads("read", traces,
                 [traces](benchmark::State& /*state*/, unsigned threads) { tb::read_blocks(traces(), threads); });
  for (const writers::Format* format : writers::formats()) {
    const LazyTraces own =
        generated(*format, {.events = 2'000'000, .block_bytes = format == &writers::ftrace ? 4096U : 1U << 18});
    add_by_threads(fmt::format("decode/{}", format->name), own,
                   [own](benchmark::State& /*state*/, unsigned threads) { tb::run(own(), {}, {.threads = threads}); });
  }
  add("dispatch", [traces](benchmark::State& state) { dispatch(state, traces()); });
  add_pass("decode", traces, {});
  add_pass("counts", traces, {"counts"});
  add_pass("order", traces, {"order"});
  add_pass("statistics", traces, tb::kernel_statistics());
}

}  // namespace bench
