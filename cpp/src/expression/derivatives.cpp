// Symbolic differentiation, forward through the graph: unlike a backward pass, it never multiplies the
// branch that where() rejects, which may be NaN, into the result.
#include <algorithm>
#include <numbers>

#include "expression/graph.hpp"

namespace hybridfit {

Exprs Graph::derivatives(const Exprs& roots, int variable) {
  const Expr zero = constant(0), one = constant(1);
  Exprs slopes(nodes_.size(), zero);
  for (const Expr part : parts(roots)) {
    const auto varies = [&](Expr operand) { return operand != kNone && slopes[operand] != zero; };
    if (nodes_[part].variable == variable) {
      slopes[part] = one;
    } else if (std::ranges::any_of(nodes_[part].operands, varies)) {
      slopes[part] = slope(part, slopes);
    }
  }
  Exprs result;
  for (const Expr root : roots) result.push_back(slopes[root]);
  return result;
}

Expr Graph::slope(Expr y, const Exprs& slopes) {
  const Node node = nodes_[y];
  const Expr a = node.operands[0], b = node.operands[1], c = node.operands[2];
  const Expr zero = constant(0), one = constant(1);
  const Expr da = slopes[a], db = b == kNone ? zero : slopes[b];
  const auto where = [&](Expr condition, Expr yes, Expr no) { return apply(Op::where, condition, yes, no); };
  // Roots are infinitely steep at 0. Taking 0 there keeps a state that starts empty from spoiling everything.
  const auto unless_zero = [&](Expr slope) { return where(apply(Op::equal, a, zero), zero, slope); };

  switch (node.op) {
    case Op::named: return da;
    case Op::affine: return affine(da, node.scale);
    case Op::add: return add(da, db);
    case Op::subtract: return subtract(da, db);
    case Op::multiply: return add(multiply(da, b), multiply(a, db));
    case Op::divide: return divide(subtract(da, multiply(y, db)), b);
    case Op::power:
      return unless_zero(multiply(y, add(divide(multiply(b, da), a), multiply(db, apply(Op::log, a)))));
    case Op::exp: return multiply(y, da);
    case Op::log: return divide(da, a);
    case Op::sqrt: return unless_zero(divide(da, affine(y, 2)));
    case Op::abs: return where(apply(Op::less, a, zero), affine(da, -1), da);
    case Op::sin: return multiply(apply(Op::cos, a), da);
    case Op::cos: return multiply(affine(apply(Op::sin, a), -1), da);
    case Op::tanh: return multiply(apply(Op::one_minus_square, y), da);
    case Op::sigmoid: return multiply(multiply(y, subtract(one, y)), da);
    case Op::softplus: return multiply(apply(Op::sigmoid, a), da);
    case Op::expm1: return multiply(apply(Op::exp, a), da);
    case Op::log1p: return divide(da, add(one, a));
    case Op::tan: return multiply(add(one, multiply(y, y)), da);
    case Op::atan: return divide(da, add(one, multiply(a, a)));
    case Op::sinh: return multiply(apply(Op::cosh, a), da);
    case Op::cosh: return multiply(apply(Op::sinh, a), da);
    case Op::erf:
      return multiply(affine(apply(Op::exp, affine(multiply(a, a), -1)), 2 * std::numbers::inv_sqrtpi), da);
    case Op::min: return where(apply(Op::less, b, a), db, da);
    case Op::max: return where(apply(Op::less, a, b), db, da);
    case Op::where: return where(a, db, slopes[c]);
    case Op::fade: return multiply(make({Op::fade_slope, node.operands, node.scale, node.offset}), da);
    default: return zero;  // comparisons; slopes themselves are never differentiated
  }
}

}  // namespace hybridfit
