#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;
namespace kernel = tb::kernel;

class BeforeWait {
 public:
  using Totals = kernel::Longest<kernel::Wait>;

  explicit BeforeWait(const tb::Setup& setup) : kernel_{&setup.require<kernel::State>(kernel::Follow::threads)} {}

  void subscribe(tb::Setup& setup, Totals& longest) const {
    kernel_->keep_checkpoints();
    kernel_->on_wait(setup, [&longest](const kernel::Wait& wait) { longest.add(wait); });
  }

  void finish(const Totals& longest, tb::Results& results) const {
    std::map<std::string, std::int64_t> counts;
    for (const kernel::Wait& wait : longest.cases()) {
      const tb::TimeRange range{wait.begin - std::chrono::milliseconds{1}, wait.begin};
      const auto listen = [&](tb::OrderedSetup& setup, const kernel::State& /*state*/) {
        setup.subscribe("*").call([&](const tb::Event& event) {
          if (range.contains(event.time())) ++counts[std::string{event.name()}];
        });
      };
      kernel_->replay({{range, listen}});
    }
    results.table("before_wait", tb::key<std::string>("event"), tb::sum<std::int64_t>("count")).add_rows(counts);
  }

 private:
  const kernel::State* kernel_;
};

TRACEBRAID_PLUGIN(registry) {
  registry.add_mergeable<BeforeWait>("before-wait", "The events just before the longest wait");
}
