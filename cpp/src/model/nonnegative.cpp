#include "model/nonnegative.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace hybridfit {
namespace {

/// Consumption fades over this share of a state's size.
#define kFadeShare (getenv("FADE") ? atof(getenv("FADE")) : 0.02)

/// Rewrites expressions so that they are linear in each of some "factors", and fades those factors.
/// A factor is a source itself, or an outermost nonlinear function of sources, such as exp(log_k).
class Fader {
 public:
  Fader(Graph& graph, const Exprs& sources, bool wrap_functions, int first_free_variable)
      : graph_(graph),
        sources_(sources.begin(), sources.end()),
        wrap_functions_(wrap_functions),
        next_variable_(first_free_variable) {}

  /// Fades the factors that push the states in `remainders` down, in all of `roots`.
  /// Each remainder becomes what is left of it without any factor.
  void fade(const std::vector<Exprs*>& roots, std::map<int, Expr>& remainders,
            const std::vector<StateScale>& scales) {
    for (Exprs* group : roots) *group = linear_form(*group);
    std::map<Expr, std::vector<int>> consumers;
    for (auto& [state, balance] : remainders) {
      balance = linear_form({balance})[0];
      for (const Expr factor : factors_in_[balance]) consumers[factor].push_back(state);
    }

    // A product of factors is blamed on the one that the fewest balances use, such as a yield.
    Exprs order;
    for (const auto& entry : consumers) order.push_back(entry.first);
    std::ranges::stable_sort(order, {}, [&](Expr factor) { return consumers[factor].size(); });
    std::map<Expr, std::vector<std::pair<int, Expr>>> pushes;
    for (const Expr factor : order) {
      for (const int state : consumers[factor]) {
        Expr& balance = remainders[state];
        const Expr coefficient = graph_.derivatives({balance}, graph_[factor].variable)[0];
        if (!vanishes(graph_, coefficient, state))
          pushes[factor].emplace_back(state, graph_.multiply(factor, coefficient));
        balance = graph_.substitute({balance}, {{factor, graph_.constant(0)}})[0];
      }
    }

    // A push holds only its own factor and later ones, so going backward finds those already faded.
    for (auto factor = order.rbegin(); factor != order.rend(); ++factor) {
      Expr faded = meanings_[*factor];
      for (const auto& [state, push] : pushes[*factor])
        faded =
            graph_.multiply(faded, fading(graph_, state, graph_.substitute({push}, meanings_)[0], scales));
      meanings_[*factor] = faded;
    }
    for (Exprs* group : roots) *group = graph_.substitute(*group, meanings_);
  }

  static bool vanishes(Graph& graph, Expr expr, int state) {
    return graph.equals(graph.substitute({expr}, {{graph.variable(state), graph.constant(0)}})[0], 0);
  }

  static Expr fading(Graph& graph, int state, Expr push, const std::vector<StateScale>& scales) {
    return graph.make(
        {Op::fade, {graph.variable(state), push, kNone}, 1 / (kFadeShare * scales[state].size)});
  }

 private:
  Exprs linear_form(const Exprs& roots) {
    return graph_.rewrite(roots, [&](Expr original, Node node) {
      if (sources_.contains(original)) return placeholder(original);
      const auto factors = [&](int operand) -> const std::set<Expr>& {
        return factors_in_[node.operands[operand]];
      };
      const auto disjoint = [&] {
        return std::ranges::none_of(factors(0), [&](Expr factor) { return factors(1).contains(factor); });
      };
      if (factors(0).empty() && factors(1).empty() && factors(2).empty()) return original;

      // A divisor or a condition keeps its raw factors.
      const Node raw = graph_[original];
      const bool quotient = node.op == Op::divide && !factors(0).empty() && disjoint();
      if (quotient) node.operands[1] = raw.operands[1];
      if (node.op == Op::where) node.operands[0] = raw.operands[0];
      const bool linear = node.op == Op::add || node.op == Op::subtract || node.op == Op::affine ||
                          quotient || (node.op == Op::multiply && disjoint()) ||
                          (node.op == Op::where && !(factors(1).empty() && factors(2).empty()));
      if (!linear) return wrap_functions_ ? placeholder(original) : original;

      const Expr rebuilt = graph_.make(node);
      for (int operand = 0; operand < 3; ++operand)
        if (node.operands[operand] != rebuilt)
          factors_in_[rebuilt].insert(factors(operand).begin(), factors(operand).end());
      return rebuilt;
    });
  }

  Expr placeholder(Expr factor) {
    const auto [entry, added] = placeholders_.try_emplace(factor);
    if (added) {
      entry->second = graph_.variable(next_variable_++);
      meanings_[entry->second] = factor;
      factors_in_[entry->second] = {entry->second};
    }
    return entry->second;
  }

  Graph& graph_;
  std::set<Expr> sources_;
  bool wrap_functions_;
  int next_variable_;
  std::map<Expr, Expr> placeholders_, meanings_;
  std::map<Expr, std::set<Expr>> factors_in_;
};

/// A stage of a step may lie just below zero, where a fractional power of the state would be NaN.
Exprs with_safe_roots(Graph& graph, const Exprs& roots, const std::vector<StateScale>& scales) {
  return graph.rewrite(roots, [&](Expr, Node node) {
    const int state = node.op == Op::sqrt || node.op == Op::power ? graph[node.operands[0]].variable : -1;
    if (state >= 0 && state < length(scales) && scales[state].guard != Guard::none)
      node.operands[0] = graph.apply(Op::max, node.operands[0], graph.constant(0));
    return graph.make(node);
  });
}

}  // namespace

Expressions guard_states(Graph& graph, const Equations& equations, const std::vector<StateScale>& scales) {
  Expressions guarded = equations.expressions;
  std::vector<Exprs*> roots = {&guarded.rates, &guarded.terms, &guarded.balances, &guarded.outputs};
  for (Exprs& event : guarded.events) roots.push_back(&event);
  for (Exprs* group : roots) *group = with_safe_roots(graph, *group, scales);
  guarded.network_inputs = with_safe_roots(graph, guarded.network_inputs, scales);

  std::map<int, Expr> remainders;
  for (int state = 0; state < length(scales); ++state)
    if (scales[state].guard != Guard::none) remainders[state] = guarded.balances[state];
  Exprs known_terms;
  for (const Expr term : guarded.terms)
    if (!graph.uses({term}, equations.layout.rates(), INT_MAX) && graph[term].operands[0] != kNone)
      known_terms.push_back(term);

  const int free_variable = equations.layout.rates() + length(guarded.rates);
  Fader(graph, guarded.rates, true, free_variable).fade(roots, remainders, scales);

  // Under `nonnegative = true` a named term counts as a rate too, and the rest fades in its own balance.
  std::erase_if(remainders, [&](const auto& entry) { return scales[entry.first].guard != Guard::strict; });
  if (remainders.empty()) return guarded;
  Fader(graph, known_terms, false, free_variable).fade(roots, remainders, scales);
  for (const auto& [state, rest] : remainders) {
    if (Fader::vanishes(graph, rest, state)) continue;
    Expr& balance = guarded.balances[state];
    const Expr others = balance == rest ? graph.constant(0) : graph.subtract(balance, rest);
    balance = graph.add(others, graph.multiply(rest, Fader::fading(graph, state, rest, scales)));
  }
  return guarded;
}

}  // namespace hybridfit
