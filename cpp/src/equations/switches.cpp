#include "equations/switches.hpp"

namespace hybridfit {

Exprs soften_switches(Graph& graph, const Layout& layout, const std::vector<StateScale>& scales,
                      const Exprs& roots) {
  constexpr double kRampShare = 1e-5;  // of the state's size
  const Expr zero = graph.constant(0);
  return graph.rewrite(roots, [&](Expr, const Node& node) {
    const Expr sharp = graph.make(node);
    if (node.op != Op::where) return sharp;
    const Node condition = graph[node.operands[0]];
    if (condition.op != Op::less && condition.op != Op::less_equal) return sharp;
    const bool strict = condition.op == Op::less;
    const Expr gap =
        graph.without_names({graph.subtract(condition.operands[strict], condition.operands[!strict])})[0];
    if (graph.uses({gap}, layout.rates(), INT_MAX)) return sharp;

    Expr width = zero;
    for (const int state : graph.variables({gap}))
      if (state < layout.states)
        width = graph.add(width, graph.affine(graph.apply(Op::abs, graph.derivatives({gap}, state)[0]),
                                              kRampShare * scales[state].size));
    if (width == zero) return sharp;

    const Expr at_equality = node.operands[strict ? 2 : 1], beyond = node.operands[strict ? 1 : 2];
    const Expr jump = graph.subtract(beyond, at_equality);
    const Expr finite =
        graph.apply(Op::equal, graph.subtract(jump, jump), zero);  // a branch may be NaN beyond its side
    const Expr on_ramp = graph.multiply(
        graph.multiply(graph.apply(Op::less, zero, gap), graph.apply(Op::less, gap, width)), finite);
    return graph.apply(Op::where, on_ramp,
                       graph.add(at_equality, graph.multiply(jump, graph.divide(gap, width))), sharp);
  });
}

Exprs switch_indicators(Graph& graph, const Layout& layout, const std::vector<StateScale>& scales,
                        const Guarded& guarded) {
  Exprs roots = guarded.expressions.network_inputs;
  roots.insert(roots.end(), guarded.expressions.balances.begin(), guarded.expressions.balances.end());
  std::set<Expr> indicators;
  for (const Expr part : graph.parts(roots)) {
    const Node node = graph[part];
    const bool compares =
        node.op == Op::less || node.op == Op::less_equal || node.op == Op::min || node.op == Op::max;
    if (!compares && node.op != Op::abs) continue;
    const Expr gap = compares ? graph.subtract(node.operands[0], node.operands[1]) : node.operands[0];
    if (graph.uses({gap}, layout.time, layout.time + 1) && !graph.uses({gap}, 0, layout.states) &&
        !graph.uses({gap}, layout.rates(), INT_MAX))
      indicators.insert(gap);
  }
  for (const int state : guarded.held)
    if (scales[state].guard == Guard::guessed)
      indicators.insert(graph.affine(graph.variable(state), 1, -scales[state].fade));
  return {indicators.begin(), indicators.end()};
}

}  // namespace hybridfit
