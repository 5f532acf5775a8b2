#include <random>

#include "bench/suite.hpp"
#include "bench/time_sum.hpp"

namespace bench {
namespace {

namespace tb = tracebraid;

class EveryField final : public tb::Hook, public tb::FieldVisitor {
 public:
  explicit EveryField(tb::Setup& setup) {
    setup.subscribe("*").call([this](const tb::Event& event) { event.visit(*this); });
  }
  void integer(const tb::FieldType& /*type*/, std::uint64_t value) override { sum_ += value; }
  void text(const tb::FieldType& /*type*/, std::string_view value) override { sum_ += value.size(); }
  void merge(const EveryField& other) { sum_ += other.sum_; }
  void finish(tb::Results& results) override { results.table("sum", tb::local<std::uint64_t>("sum")).add(sum_); }

 private:
  std::uint64_t sum_ = 0;
};

void at_random_times(benchmark::State& state, const tb::TraceSet& traces, const std::function<void(tb::Time)>& work) {
  std::mt19937_64 random{1};
  std::uniform_int_distribution<std::int64_t> times{traces.begin_time().count(), traces.end_time().count()};
  while (state.KeepRunning()) work(tb::Time{times(random)});
}

}  // namespace

void add_access(const LazyTraces& traces) {
  tb::Registry registry = tb::builtin_hooks();
  registry.add_ordered<TimeSum>("built_in", "");
  registry.load(PLUGIN_FILE);
  registry.add_mergeable<EveryField>("every_field", "");
  registry.add_ordered<EveryField>("every_field_in_order", "");
  for (const std::string hook : {"built_in", "plugin", "every_field", "every_field_in_order"}) {
    add("hook/" + hook, [=](benchmark::State& state) {
      measure(state, traces(), [&] { tb::run(traces(), registry, {.hooks = {hook}}); });
    });
  }
  add("cursor/next", [traces](benchmark::State& state) {
    measure(state, traces(), [&] { tb::Cursor{traces()}.advance(INT64_MAX); });
  });
  add("cursor/seek", [traces](benchmark::State& state) {
    tb::Cursor cursor{traces()};
    at_random_times(state, traces(), [&cursor](tb::Time time) {
      cursor.seek(time);
      benchmark::DoNotOptimize(cursor.next());
    });
  });
  add("pass/counts_of_last_percent", [=](benchmark::State& state) {
    const tb::Time begin = traces().end_time() - (traces().end_time() - traces().begin_time()) / 100;
    while (state.KeepRunning()) tb::run(traces(), registry, {.hooks = {"counts"}, .begin = begin});
  });
  add("state/with_checkpoints", [traces](benchmark::State& state) {
    tb::kernel::Checkpoints checkpoints{traces()};
    checkpoints.record();
    at_random_times(state, traces(),
                    [&checkpoints](tb::Time time) { benchmark::DoNotOptimize(checkpoints.state_at(time)); });
  });
}

}  // namespace bench
