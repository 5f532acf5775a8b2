#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/filter/operators.hpp"

namespace tracebraid {
namespace filter {
namespace {

/// The part of a conjunction that needs state, or the part that does not, which the decode workers then decide.
Verdict verdict_of(std::vector<Term> conjuncts, bool needs_state) {
  if (std::ranges::any_of(conjuncts, [](const Term& term) { return !term.compute && !term.constant.is_true(); }))
    return {false, {}, false};
  std::erase_if(conjuncts, [needs_state](const Term& term) { return term.needs_state != needs_state; });
  const Term term = logical(false, std::move(conjuncts));
  if (!term.compute) return {};
  return {true, [term](const Event& event) { return term(event).is_true(); }, needs_state};
}

class Filter final : public Hook {
 public:
  explicit Filter(OrderedSetup& setup) {
    const auto globs = setup.option<std::string>(
        "events", "", "Shell patterns, separated by commas, one of which an event's name must match");
    const auto expression =
        setup.option<std::string>("expression", "", "What an event must satisfy, in the syntax of LTTng's filters");
    if (!globs.empty()) select_names(setup, globs);
    if (!expression.empty()) select(setup, expression);
  }

  void finish(Results& /*results*/) override {}

 private:
  static void select_names(OrderedSetup& setup, const std::string& list) {
    std::vector<std::string> globs;
    boost::split(globs, list, boost::is_any_of(","));
    std::vector<bool> chosen(setup.traces().types().size());
    for (const std::string& glob : globs) {
      try {
        const Subscription matching = setup.subscribe(boost::trim_copy(glob));
        for (const EventType* type : matching.types()) chosen[type->index] = true;
      } catch (const Error& error) {
        throw UsageError{error.what()};
      }
    }
    setup.filter([&chosen](const EventType& type) { return Verdict{chosen[type.index], {}, false}; });
  }

  void select(OrderedSetup& setup, const std::string& expression) {
    root_ = parse(expression);
    const auto conjuncts = root_.text == "&&" ? std::span{root_.operands} : std::span{&root_, 1};
    Compiler compiler{setup};
    std::vector<std::vector<Term>> by_type;
    for (const EventType* type : setup.traces().types()) {
      auto& terms = by_type.emplace_back();
      for (const Node& conjunct : conjuncts) terms.push_back(compiler.compile(conjunct, *type));
    }
    compiler.check(root_, expression);
    for (const bool needs_state : {false, true})
      setup.filter([&](const EventType& type) { return verdict_of(by_type[type.index], needs_state); });
  }

  Node root_;
};

}  // namespace
}  // namespace filter

void hooks::add_filter(Registry& registry) {
  registry.add_ordered<filter::Filter>("filter", "Narrows what other hooks see: this is --event and --filter");
}

void add_filter(Pass& pass, const std::string& expression, const std::vector<std::string>& globs) {
  if (expression.empty() && globs.empty()) return;
  pass.hooks.emplace_back("filter");
  pass.options["filter.expression"] = expression;
  pass.options["filter.events"] = fmt::to_string(fmt::join(globs, ","));
}

}  // namespace tracebraid
