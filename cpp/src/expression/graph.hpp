// Expressions as one shared graph: equal parts are stored once, constants are folded, derivatives are
// symbolic.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "expression/tape.hpp"

namespace hybridfit {

/// The index of a node. Operands come before their users, so no pass over a graph needs recursion.
using Expr = int;
using Exprs = std::vector<Expr>;
inline constexpr Expr kNone = -1;

struct Node {
  Op op = Op::constant;
  std::array<Expr, 3> operands = {kNone, kNone, kNone};
  double scale = 0, offset = 0;
  int variable = -1;
};

class Graph {
 public:
  Expr constant(double value);
  /// A constant that is not folded until `without_names`. Equal numbers are one node.
  Expr named_number(double value) { return make({Op::named, {constant(value), kNone, kNone}, 0, kUnnamed}); }
  bool is_named_number(Expr expr) const {
    return nodes_[expr].op == Op::named && nodes_[expr].offset == kUnnamed;
  }
  Expr variable(int index);
  Expr affine(Expr a, double scale, double offset = 0);
  Expr apply(Op op, Expr a, Expr b = kNone, Expr c = kNone);
  /// Simplifies the node, and adds it unless the graph has it.
  Expr make(const Node& node);

  Expr add(Expr a, Expr b) { return apply(Op::add, a, b); }
  Expr subtract(Expr a, Expr b) { return apply(Op::subtract, a, b); }
  Expr multiply(Expr a, Expr b) { return apply(Op::multiply, a, b); }
  Expr divide(Expr a, Expr b) { return apply(Op::divide, a, b); }

  Node operator[](Expr expr) const { return nodes_[expr]; }
  int size() const { return length(nodes_); }
  bool is_constant(Expr expr) const { return nodes_[expr].op == Op::constant; }
  bool equals(Expr expr, double value) const { return is_constant(expr) && nodes_[expr].offset == value; }

  /// The nodes that the roots are made of, themselves included, in the order of evaluation.
  Exprs parts(const Exprs& roots) const;
  /// The indices of the variables that the roots use.
  std::vector<int> variables(const Exprs& roots) const;
  /// Whether the roots use a variable with an index in [first, last).
  bool uses(const Exprs& roots, int first, int last) const;

  /// Rebuilds the roots from the bottom up. `rule(original, rebuilt node)` gives each part's replacement.
  template <class Rule>
  Exprs rewrite(const Exprs& roots, const Rule& rule) {
    Exprs image(nodes_.size(), kNone);
    for (const Expr part : parts(roots)) {
      Node node = nodes_[part];
      for (Expr& operand : node.operands)
        if (operand != kNone) operand = image[operand];
      image[part] = rule(part, node);
    }
    Exprs rebuilt;
    for (const Expr root : roots) rebuilt.push_back(image[root]);
    return rebuilt;
  }

  Exprs substitute(const Exprs& roots, const std::map<Expr, Expr>& replacements);
  Exprs without_names(const Exprs& roots);
  Exprs derivatives(const Exprs& roots, int variable);

 private:
  static constexpr double kUnnamed = -1;

  Expr simplified(const Node& node);
  Expr integer_power(Expr base, int exponent);
  Expr slope(Expr expr, const Exprs& slopes);

  std::vector<Node> nodes_;
  std::map<std::tuple<Op, std::array<Expr, 3>, std::uint64_t, std::uint64_t, int>, Expr> known_;
};

}  // namespace hybridfit
