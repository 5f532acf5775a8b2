#pragma once

#include <tracebraid/hook.hpp>

/// How the engine holds a mergeable hook. This is not part of the API.
namespace tracebraid::detail {

struct NoTotals {};
template <class H>
struct TotalsOf : std::type_identity<NoTotals> {};
template <class H>
  requires requires { typename H::Totals; }
struct TotalsOf<H> : std::type_identity<typename H::Totals> {};

/// One worker's hook, beside its totals. The hook is constant, and its constructor's setup cannot subscribe, so
/// callbacks can change nothing that `finish` sees but the totals.
template <class H>
class WithTotals final : public Hook {
 public:
  template <class... Arguments>
  explicit WithTotals(Setup& setup, const Arguments&... arguments) : hook_{make(setup, arguments...)} {
    // The questions are put to a hook that is not constant, so that a missing `const` is an error, and no absence.
    if constexpr (has_totals) {
      hook_.subscribe(setup, totals_);
    } else if constexpr (requires(H& hook) { hook.subscribe(setup); }) {
      hook_.subscribe(setup);
    } else {
      static_assert(finishes, "a mergeable hook needs Totals, subscribe(Setup&) or finish(Results&)");
    }
    setup.add_up(totals_);
  }

  void finish([[maybe_unused]] Results& results) override {
    if constexpr (has_totals) {
      hook_.finish(totals_, results);
    } else if constexpr (finishes) {
      hook_.finish(results);
    }
  }

 private:
  using Totals = typename TotalsOf<H>::type;
  static constexpr bool has_totals = !std::same_as<Totals, NoTotals>;
  static constexpr bool finishes = requires(H& hook, Results& results) { hook.finish(results); };
  static_assert(has_totals || !requires { &H::finish; } || finishes, "a finish that takes totals needs a type Totals");

  template <class... Arguments>
  static H make([[maybe_unused]] const Setup& setup, const Arguments&... arguments) {
    if constexpr (std::constructible_from<H, Setup&, const Arguments&...>) {
      static_assert(std::constructible_from<H, const Setup&, const Arguments&...>,
                    "the constructor must take a const Setup&; subscribe gets one that can subscribe");
      return H{setup, arguments...};
    } else {
      return H{arguments...};
    }
  }

  const H hook_;
  Totals totals_{};
};

}  // namespace tracebraid::detail
