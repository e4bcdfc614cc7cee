#include "expression/inversion.hpp"

#include <algorithm>
#include <cmath>

namespace hybridfit {
namespace {

/// Whether an operation has one slope for all values of its operands, but for products and quotients.
bool is_arithmetic(Op op) {
  return op == Op::variable || op == Op::affine || op == Op::add || op == Op::subtract ||
         op == Op::multiply || op == Op::divide;
}

/// What a function of one argument must be given to yield `y`.
Expr argument_for(Graph& graph, Op op, Expr y) {
  const auto logit = [&](Expr p) { return graph.apply(Op::log, graph.divide(p, graph.affine(p, -1, 1))); };
  switch (op) {
    case Op::exp: return graph.apply(Op::log, y);
    case Op::log: return graph.apply(Op::exp, y);
    case Op::expm1: return graph.apply(Op::log1p, y);
    case Op::log1p: return graph.apply(Op::expm1, y);
    case Op::sqrt: return graph.multiply(y, y);
    case Op::atan: return graph.apply(Op::tan, y);
    case Op::sigmoid: return logit(y);
    case Op::tanh: return graph.affine(logit(graph.affine(y, 0.5, 0.5)), 0.5);
    case Op::softplus: return graph.apply(Op::log, graph.apply(Op::expm1, y));
    default: return kNone;
  }
}

}  // namespace

Expr solved_for(Graph& graph, int variable, Expr expr, Expr target) {
  const auto has = [&](Expr part) { return part != kNone && graph.uses({part}, variable, variable + 1); };
  while (graph[expr].variable != variable) {
    const Node node = graph[expr];
    const auto [a, b, c] = node.operands;
    if (has(a) && has(b)) {
      // As in S / (K + S) or X + 2 * X: linear once the denominator is multiplied out.
      const Expr gap =
          node.op == Op::divide ? graph.subtract(a, graph.multiply(target, b)) : graph.subtract(expr, target);
      const Expr slope = graph.derivatives({gap}, variable)[0];
      const auto bends = [&](Expr part) { return !is_arithmetic(graph[part].op) && has(part); };
      if (has(slope) || graph.equals(slope, 0) || std::ranges::any_of(graph.parts({gap}), bends))
        return kNone;
      const Expr at_zero = graph.substitute({gap}, {{graph.variable(variable), graph.constant(0)}})[0];
      return graph.divide(graph.affine(at_zero, -1), slope);
    }
    const bool left = has(a);
    const Expr other = left ? b : a;
    switch (node.op) {
      case Op::affine: target = graph.affine(target, 1 / node.scale, -node.offset / node.scale); break;
      case Op::add: target = graph.subtract(target, other); break;
      case Op::subtract: target = left ? graph.add(target, other) : graph.subtract(other, target); break;
      case Op::multiply: target = graph.divide(target, other); break;
      case Op::divide: target = left ? graph.multiply(target, other) : graph.divide(other, target); break;
      case Op::power:
        target = left ? graph.apply(Op::power, target, graph.divide(graph.constant(1), other))
                      : graph.divide(graph.apply(Op::log, target), graph.apply(Op::log, other));
        break;
      default: target = argument_for(graph, node.op, target);
    }
    if (target == kNone) return kNone;
    expr = left ? a : b;
  }
  return target;
}

}  // namespace hybridfit
