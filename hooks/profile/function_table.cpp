#include "hooks/profile/function_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tracebraid::hooks {
namespace {

struct FunctionWeights {
  std::uint64_t self = 0;
  std::uint64_t total = 0;
  const Profile::Stack* last_stack = nullptr;  ///< A function that recurses counts once in each stack.
};

std::vector<FunctionWeights> weights_of_functions(const Profile& profile) {
  std::vector<FunctionWeights> all(profile.functions.size());
  for (const Profile::Stack& stack : profile.stacks) {
    if (!stack.functions.empty()) all[stack.functions.back()].self += stack.weight;
    for (const std::uint32_t function : stack.functions) {
      if (std::exchange(all[function].last_stack, &stack) != &stack) all[function].total += stack.weight;
    }
  }
  return all;
}

/// To two decimals.
double percent_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : std::round(1e4 * static_cast<double>(part) / static_cast<double>(whole)) / 100;
}

/// In a profile of a whole machine, the heaviest function is mostly the one in which CPUs idle. That is no finding.
void add_hottest(const Profile& profile, Results& results) {
  std::vector<std::uint64_t> busy(profile.functions.size());
  std::uint64_t idle = 0;
  for (const Profile::Stack& stack : profile.stacks) {
    if (stack.comm == "swapper" || stack.comm.starts_with("swapper/") || stack.comm == "<idle>") {
      idle += stack.weight;
    } else if (!stack.functions.empty()) {
      busy[stack.functions.back()] += stack.weight;
    }
  }
  const auto hottest = std::ranges::max_element(busy);
  if (hottest == busy.end() || *hottest == 0) return;
  const Profile::Function& function = profile.functions[hottest - busy.begin()];
  results.findings.push_back(fmt::format(
      "Hottest code: {} in {} has {:.1f}% of {}{}.", function.is_named ? function.name : "unnamed code",
      function.module, percent_of(*hottest, profile.weight() - idle), profile.event, idle != 0 ? " on busy CPUs" : ""));
}

}  // namespace

void write_functions(const Profile& profile, std::string_view needs, Results& results) {
  const std::vector<FunctionWeights> weights = weights_of_functions(profile);
  const std::uint64_t whole = profile.weight();
  const Unit unit = profile.is_time() ? Unit::nanoseconds : Unit::none;
  // The event is a key, so that adding up results never adds the weights of two kinds.
  auto table = results.table("functions", key<std::string>("function"), key<std::string>("module"),
                             key<std::string>("event"), sum<std::uint64_t>("self").in(unit),
                             sum<std::uint64_t>("total").in(unit), maximum<double>("total_percent"));
  table.title("Functions, by their own weight and with what they call")
      .order_by({"-self", "-total", "function", "module"})
      .needs(needs.empty(), needs);
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const Profile::Function& function = profile.functions[index];
    table.add(function.name, function.module, profile.event, weights[index].self, weights[index].total,
              percent_of(weights[index].total, whole));
  }

  // Off a CPU, the innermost function is always the scheduler's.
  if (profile.event != Profile::off_cpu_event) add_hottest(profile, results);
}

}  // namespace tracebraid::hooks
