#include "expression/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "hybridfit/limits.hpp"
#include "support/messages.hpp"

namespace hybridfit {

Expr Graph::constant(double value) { return make({.offset = value}); }

Expr Graph::variable(int index) { return make({.op = Op::variable, .variable = index}); }

Expr Graph::affine(Expr a, double scale, double offset) {
  return make({Op::affine, {a, kNone, kNone}, scale, offset});
}

Expr Graph::apply(Op op, Expr a, Expr b, Expr c) {
  if ((op == Op::add || op == Op::multiply || op == Op::min || op == Op::max) && a > b) std::swap(a, b);
  return make({op, {a, b, c}});
}

Expr Graph::make(const Node& node) {
  if (const Expr simpler = simplified(node); simpler != kNone) return simpler;
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value + 0.0); };  // -0 is 0
  const auto [entry, added] = known_.try_emplace(
      {node.op, node.operands, bits(node.scale), bits(node.offset), node.variable}, size());
  if (added) {
    if (size() >= limits::operations)
      check_limit(size() + 1, limits::operations, "operations in the equations and their derivatives");
    nodes_.push_back(node);
  }
  return entry->second;
}

Expr Graph::simplified(const Node& node) {
  const auto [a, b, c] = node.operands;
  if (a == kNone || node.op == Op::named) return kNone;
  const auto value = [&](Expr expr) { return expr == kNone ? 0.0 : nodes_[expr].offset; };

  if (std::ranges::all_of(node.operands, [&](Expr expr) { return expr == kNone || is_constant(expr); })) {
    Lanes frame[] = {Lanes::Constant(value(a)), Lanes::Constant(value(b)), Lanes::Constant(value(c)),
                     Lanes::Zero()};
    const Instruction fold[] = {{node.op, 1, 3, 0, 1, 2, node.scale, node.offset}};
    run(fold, frame);
    return constant(frame[3][0]);
  }

  switch (node.op) {
    case Op::affine:
      if (node.scale == 0) return constant(node.offset);
      if (node.scale == 1 && node.offset == 0) return a;
      if (const Node inner = nodes_[a]; inner.op == Op::affine)
        return affine(inner.operands[0], inner.scale * node.scale, inner.offset * node.scale + node.offset);
      break;
    case Op::add:
      if (is_constant(a)) return affine(b, 1, value(a));
      if (is_constant(b)) return affine(a, 1, value(b));
      break;
    case Op::subtract:
      if (is_constant(a)) return affine(b, -1, value(a));
      if (is_constant(b)) return affine(a, 1, -value(b));
      break;
    case Op::multiply:
      if (is_constant(a)) return affine(b, value(a));
      if (is_constant(b)) return affine(a, value(b));
      break;
    case Op::divide:
      if (equals(a, 0)) return a;
      if (is_constant(b) && std::isfinite(1 / value(b))) return affine(a, 1 / value(b));
      break;
    case Op::power:
      if (equals(b, 0.5)) return apply(Op::sqrt, a);
      if (is_constant(b) && std::abs(value(b)) <= 16 && value(b) == std::round(value(b)))
        return integer_power(a, static_cast<int>(value(b)));
      break;
    case Op::where:
      if (is_constant(a)) return value(a) != 0 ? b : c;
      if (b == c) return b;
      break;
    default: break;
  }
  return kNone;
}

Expr Graph::integer_power(Expr base, int exponent) {
  if (exponent < 0) return divide(constant(1), integer_power(base, -exponent));
  if (exponent == 0) return constant(1);
  const Expr half = integer_power(base, exponent / 2);
  return exponent % 2 ? multiply(multiply(half, half), base) : multiply(half, half);
}

Exprs Graph::parts(const Exprs& roots) const {
  std::vector<bool> seen(nodes_.size());
  Exprs found;
  const auto visit = [&](Expr expr) {
    if (expr == kNone || seen[expr]) return;
    seen[expr] = true;
    found.push_back(expr);
  };
  for (const Expr root : roots) visit(root);
  for (std::size_t next = 0; next < found.size(); ++next)
    for (const Expr operand : nodes_[found[next]].operands) visit(operand);
  std::ranges::sort(found);
  return found;
}

std::vector<int> Graph::variables(const Exprs& roots) const {
  std::vector<int> indices;
  for (const Expr part : parts(roots))
    if (nodes_[part].op == Op::variable) indices.push_back(nodes_[part].variable);
  std::ranges::sort(indices);
  return indices;
}

bool Graph::uses(const Exprs& roots, int first, int last) const {
  return std::ranges::any_of(variables(roots), [&](int index) { return index >= first && index < last; });
}

Exprs Graph::without_names(const Exprs& roots) {
  return rewrite(
      roots, [&](Expr, const Node& node) { return node.op == Op::named ? node.operands[0] : make(node); });
}

Exprs Graph::substitute(const Exprs& roots, const std::map<Expr, Expr>& replacements) {
  return rewrite(roots, [&](Expr original, const Node& node) {
    const auto found = replacements.find(original);
    return found != replacements.end() ? found->second : make(node);
  });
}

}  // namespace hybridfit
