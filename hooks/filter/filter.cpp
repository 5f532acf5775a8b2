#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/filter/compiler.hpp"
#include "hooks/filter/operators.hpp"

namespace tracebraid {
namespace filter {
namespace {

void add_conjuncts(const Node& node, std::vector<const Node*>& conjuncts) {
  if (node.kind != Node::Kind::operation || node.text != "&&") return conjuncts.push_back(&node);
  for (const Node& operand : node.operands) add_conjuncts(operand, conjuncts);
}

bool is_never_true(const Term& term) { return !term.compute && !term.constant.is_true(); }

/// The part of a conjunction that needs state, or the part that does not, which the decode workers then decide.
Term part_of(std::vector<Term> conjuncts, bool needs_state) {
  if (std::ranges::any_of(conjuncts, is_never_true)) return {};
  std::erase_if(conjuncts, [needs_state](const Term& term) { return term.needs_state != needs_state; });
  return conjuncts.size() == 1 ? conjuncts.front() : logical(false, std::move(conjuncts));
}

class Filter final : public Hook {
 public:
  explicit Filter(Setup& setup) : state_{&setup.require<kernel::State>(kernel::Follow::nothing)} {
    const auto globs = setup.option<std::string>(
        "events", "", "Shell patterns, separated by commas, one of which an event's name must match");
    const auto expression =
        setup.option<std::string>("expression", "", "What an event must satisfy, in the syntax of LTTng's filters");
    if (!expression.empty()) select(setup, expression);
    if (!globs.empty()) select_names(setup, globs);
    if (globs.empty() && expression.empty()) return;

    kernel::State::Selection selection;
    selection.without_event = [this](std::optional<unsigned> cpu, const kernel::Thread* thread) {
      return without_event_({nullptr, cpu, thread}).is_true();
    };
    if (std::ranges::any_of(on_state_, &Term::needs_state)) {
      state_->follow(kernel::Follow::threads);
      selection.is_on_threads_alone = globs.empty() && mentions_only_threads_or(root_, {"cpu"});
      if (!selection.is_on_threads_alone) selection.with_event = std::bind_front(&Filter::holds_on_state, this);
    }
    state_->select(std::move(selection));
  }

  void merge(const Filter& /*other*/) {}
  void finish(Results& /*results*/) override {}

 private:
  [[nodiscard]] bool holds_on_state(const Event& event, const kernel::Thread* thread) const {
    return on_state_[event.type_index()]({&event, event.cpu(), thread}).is_true();
  }

  void select_names(Setup& setup, const std::string& list) {
    std::vector<bool> chosen(setup.traces().types().size());
    for (const std::string& glob : split(list, ",")) {
      try {
        const Subscription matching = setup.subscribe(trimmed(glob));
        for (const EventType* type : matching.types()) chosen[type->index] = true;
      } catch (const Error& error) {
        throw UsageError{error.what()};
      }
    }
    setup.filter([&chosen](const EventType& type) { return Verdict{chosen[type.index], {}, false}; });
    without_event_ = {};
  }

  void select(Setup& setup, const std::string& expression) {
    root_ = parse(expression);
    std::vector<const Node*> conjuncts;
    add_conjuncts(root_, conjuncts);
    Compiler compiler{setup.traces(), state_};
    std::vector<Term> on_events;
    std::set<const Node*> needing_state;
    for (const EventType* type : setup.traces().types()) {
      std::vector<Term> terms;
      for (const Node* conjunct : conjuncts) {
        terms.push_back(compiler.compile(*conjunct, type));
        if (terms.back().needs_state) needing_state.insert(conjunct);
      }
      on_events.push_back(part_of(terms, false));
      on_state_.push_back(part_of(terms, true));
    }
    setup.check_names([&] { compiler.check(root_, expression); });
    without_event_ = compiler.compile(root_, nullptr);

    setup.filter([&on_events](const EventType& type) -> Verdict {
      const Term& term = on_events[type.index];
      if (!term.compute) return {term.constant.is_true(), {}, false};
      return {true, [term](const Event& event) { return term({&event, event.cpu(), nullptr}).is_true(); }, false};
    });
    const bool reads_only_state = std::ranges::all_of(
        needing_state, [](const Node* conjunct) { return mentions_only_threads_or(*conjunct, {"cpu"}); });
    setup.filter([this, reads_only_state](const EventType& type) -> Verdict {
      if (!on_state_[type.index].compute) return {};
      const auto test = [this](const Event& event) { return holds_on_state(event, state_->thread_of(event)); };
      return {true, test, true, reads_only_state ? state_->thread_changes(type) : nullptr};
    });
  }

  const kernel::State* state_;
  Node root_;
  std::vector<Term> on_state_;  ///< By type.
  Term without_event_;
};

}  // namespace
}  // namespace filter

void hooks::add_filter(Registry& registry) {
  registry.add_mergeable<filter::Filter>("filter", "Narrows what other hooks see: this is --event and --filter");
}

void add_filter(Pass& pass, const std::string& expression, const std::vector<std::string>& globs) {
  if (expression.empty() && globs.empty()) return;
  pass.hooks.emplace_back("filter");
  pass.options["filter.expression"] = expression;
  pass.options["filter.events"] = fmt::to_string(fmt::join(globs, ","));
}

void check_filter_syntax(const std::string& expression) { filter::parse(expression); }

std::vector<const EventType*> chosen_types(const TraceSet& traces, const std::string& expression,
                                           const std::vector<std::string>& globs) {
  std::vector<bool> is_named(traces.types().size(), globs.empty());
  for (const std::string& list : globs) {
    for (const std::string& glob : split(list, ",")) {
      for (const EventType* type : traces.types_matching(trimmed(glob))) is_named[type->index] = true;
    }
  }
  const filter::Node root = filter::parse(expression.empty() ? "1" : expression);
  std::vector<const filter::Node*> conjuncts;
  filter::add_conjuncts(root, conjuncts);
  filter::Compiler compiler{traces, nullptr};
  std::vector<const EventType*> chosen;
  std::ranges::copy_if(traces.types(), std::back_inserter(chosen), [&](const EventType* type) {
    const auto rules_it_out = [&](const filter::Node* node) {
      return filter::is_never_true(compiler.compile(*node, type));
    };
    return is_named[type->index] && std::ranges::none_of(conjuncts, rules_it_out);
  });
  return chosen;
}

}  // namespace tracebraid
