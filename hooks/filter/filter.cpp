#include <algorithm>
#include <set>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/internal/fact_filter.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/filter/compiler.hpp"
#include "hooks/filter/operators.hpp"

namespace tracebraid {
namespace filter {
namespace {

using Conjuncts = std::vector<const SyntaxNode*>;

void add_conjuncts(const SyntaxNode& node, Conjuncts& conjuncts) {
  if (node.kind != SyntaxNode::Kind::operation || node.text != "&&") return conjuncts.push_back(&node);
  for (const SyntaxNode& operand : node.operands) add_conjuncts(operand, conjuncts);
}

Conjuncts conjuncts_of(const Selection& selection) {
  Conjuncts conjuncts;
  for (const Selection::Condition& condition : selection.conditions) add_conjuncts(*condition.root, conjuncts);
  return conjuncts;
}

bool reads_no_event(const SyntaxNode* node) { return mentions_only_threads_or(*node, {"cpu"}); }

bool is_never_true(const Term& term) { return !term.compute && !term.constant.is_true(); }

Term all_of(std::vector<Term> terms) { return terms.size() == 1 ? terms.front() : logical(false, std::move(terms)); }

/// The part of a conjunction that needs state, or the part that does not, which the decode workers then decide.
Term part_of(std::vector<Term> conjuncts, bool needs_state) {
  if (std::ranges::any_of(conjuncts, is_never_true)) return {};
  std::erase_if(conjuncts, [needs_state](const Term& term) { return term.needs_state != needs_state; });
  return all_of(std::move(conjuncts));
}

/// One worker's tests of events and of facts.
class SelectionTests {
 public:
  explicit SelectionTests(Setup& setup) : state_{&setup.require<kernel::State>(kernel::Follow::nothing)} {
    const Selection& asked = setup.pass().selection;
    if (asked.empty()) return;
    if (!asked.conditions.empty()) select(setup, asked);
    if (!asked.events.empty()) select_names(setup, asked.events);

    kernel::FactFilter facts;
    facts.without_event = [this](std::optional<unsigned> cpu, const kernel::Thread* thread) {
      return without_event_({nullptr, cpu, thread}).is_true();
    };
    if (std::ranges::any_of(on_state_, &Term::needs_state)) {
      setup.require<kernel::State>(kernel::Follow::threads);
      facts.is_on_threads_alone = asked.events.empty() && std::ranges::all_of(conjuncts_of(asked), reads_no_event);
      if (!facts.is_on_threads_alone) facts.with_event = std::bind_front(&SelectionTests::holds_on_state, this);
    }
    filter_facts(*state_, std::move(facts));
  }

 private:
  [[nodiscard]] bool holds_on_state(const Event& event, const kernel::Thread* thread) const {
    return on_state_[event.type_index()]({&event, event.cpu(), thread}).is_true();
  }

  void select_names(Setup& setup, const std::vector<std::string>& globs) {
    std::vector<bool> chosen(setup.traces().types().size());
    for (const std::string& glob : globs) {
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

  void select(Setup& setup, const Selection& asked) {
    const Conjuncts conjuncts = conjuncts_of(asked);
    Compiler compiler{setup.traces(), state_};
    std::vector<Term> on_events;
    std::set<const SyntaxNode*> needing_state;
    for (const EventType* type : setup.traces().types()) {
      std::vector<Term> terms;
      for (const SyntaxNode* conjunct : conjuncts) {
        terms.push_back(compiler.compile(*conjunct, type));
        if (terms.back().needs_state) needing_state.insert(conjunct);
      }
      on_events.push_back(part_of(terms, false));
      on_state_.push_back(part_of(terms, true));
    }
    for (const Selection::Condition& condition : asked.conditions)
      setup.check_names([&] { compiler.check(*condition.root, condition.text); });
    std::vector<Term> on_threads;
    for (const SyntaxNode* conjunct : conjuncts) on_threads.push_back(compiler.compile(*conjunct, nullptr));
    without_event_ = all_of(std::move(on_threads));

    setup.filter([&on_events](const EventType& type) -> Verdict {
      const Term& term = on_events[type.index];
      if (!term.compute) return {term.constant.is_true(), {}, false};
      return {true, [term](const Event& event) { return term({&event, event.cpu(), nullptr}).is_true(); }, false};
    });
    const bool reads_only_state = std::ranges::all_of(needing_state, reads_no_event);
    setup.filter([this, reads_only_state](const EventType& type) -> Verdict {
      if (!on_state_[type.index].compute) return {};
      const auto test = [this](const Event& event) { return holds_on_state(event, state_->thread_of(event)); };
      return {true, test, true, reads_only_state ? thread_changes(*state_, type) : nullptr};
    });
  }

  const kernel::State* state_;
  std::vector<Term> on_state_;  ///< By type.
  Term without_event_;
};

struct Filter {
  static void subscribe(Setup& setup) { setup.keep<SelectionTests>(setup); }
};

}  // namespace
}  // namespace filter

void hooks::add_filter(Registry& registry) {
  registry.add_selector<filter::Filter>("filter", "Narrows what other hooks see: this is --event and --filter");
}

std::vector<const EventType*> selected_types(const TraceSet& traces, const Selection& selection) {
  std::vector<bool> is_named(traces.types().size(), selection.events.empty());
  for (const std::string& glob : selection.events) {
    for (const EventType* type : traces.types_matching(trimmed(glob))) is_named[type->index] = true;
  }
  const filter::Conjuncts conjuncts = filter::conjuncts_of(selection);
  filter::Compiler compiler{traces, nullptr};
  std::vector<const EventType*> chosen;
  std::ranges::copy_if(traces.types(), std::back_inserter(chosen), [&](const EventType* type) {
    const auto rules_it_out = [&](const SyntaxNode* node) {
      return filter::is_never_true(compiler.compile(*node, type));
    };
    return is_named[type->index] && std::ranges::none_of(conjuncts, rules_it_out);
  });
  return chosen;
}

}  // namespace tracebraid
