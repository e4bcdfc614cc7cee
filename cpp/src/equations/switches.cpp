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

}  // namespace hybridfit
