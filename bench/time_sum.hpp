#pragma once

#include <tracebraid/registry.hpp>

namespace {

/// Compiled both into the benchmarks and into a plugin, to compare the two.
class TimeSum final : public tracebraid::Hook {
 public:
  explicit TimeSum(tracebraid::OrderedSetup& setup) {
    setup.subscribe("*").call(
        [this](const tracebraid::Event& event) { sum_ += static_cast<std::uint64_t>(event.time().count()); });
  }
  void finish(tracebraid::Results& results) override {
    results.table("sum", tracebraid::local<std::uint64_t>("sum")).add(sum_);
  }

 private:
  std::uint64_t sum_ = 0;
};

}  // namespace
