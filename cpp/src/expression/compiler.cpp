#include "expression/compiler.hpp"

#include <utility>

#include "expression/parser.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {

int Compiler::slot_of(Expr expr) const {
  if (expr == kNone) return -1;
  const auto found = slots_.find(expr);
  return found != slots_.end() ? found->second : graph_[expr].variable;
}

std::vector<int> Compiler::emit(const Exprs& roots, Tape& tape) {
  // From the roots down: count the uses of whatever is still to be computed.
  const Exprs parts = graph_.parts(roots);
  std::vector<int> uses(graph_.size());
  for (const Expr root : roots) uses[root] += 2;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part)
    if (uses[*part] > 0 && slot_of(*part) < 0)
      for (const Expr operand : graph_[*part].operands)
        if (operand != kNone) ++uses[operand];

  // A product that only one sum uses is fused into that sum.
  std::map<Expr, int> fused_operand;
  for (const Expr part : parts) {
    const Node node = graph_[part];
    if (uses[part] == 0 || slot_of(part) >= 0 || (node.op != Op::add && node.op != Op::subtract)) continue;
    for (int side = 1; side >= (node.op == Op::add ? 0 : 1); --side) {
      const Expr product = node.operands[side];
      if (graph_[product].op != Op::multiply || uses[product] != 1 || slot_of(product) >= 0) continue;
      fused_operand[part] = side;
      uses[product] = 0;
      break;
    }
  }

  for (const Expr part : parts) {
    if (uses[part] == 0 || slot_of(part) >= 0) continue;
    Node node = graph_[part];
    if (const auto fused = fused_operand.find(part); fused != fused_operand.end()) {
      const Node product = graph_[node.operands[fused->second]];
      node.operands = {product.operands[0], product.operands[1], node.operands[1 - fused->second]};
      node.op = node.op == Op::add ? Op::multiply_add : Op::multiply_subtract;
    }
    const auto reserved = reserved_.find(part);
    slots_[part] =
        reserved != reserved_.end() ? reserved->second : std::exchange(frame_size_, frame_size_ + count_);
    const auto [a, b, c] = node.operands;
    tape.push_back(
        {node.op, count_, slots_[part], slot_of(a), slot_of(b), slot_of(c), node.scale, node.offset});
  }

  std::vector<int> slots;
  for (const Expr root : roots) slots.push_back(slot_of(root));
  return slots;
}

int Compiler::emit_in_a_row(const Exprs& roots, Tape& tape) {
  const int first = std::exchange(frame_size_, frame_size_ + length(roots));
  for (int i = 0; i < length(roots); ++i) reserved_[roots[i]] = first + i;
  const std::vector<int> slots = emit(roots, tape);
  for (int i = 0; i < length(roots); ++i)
    if (slots[i] != first + i)
      tape.push_back({.op = Op::affine, .result = first + i, .a = slots[i], .scale = 1});
  return first;
}

Formula::Formula(const Graph& graph, const Exprs& roots, int variables) {
  results_ = Compiler(graph, variables).emit(roots, tape_);
  room(frame_, variables);
}

Formula Formula::of_x(const std::string& source, const std::string& place) {
  Graph graph;
  const Expr value = parse_function(graph, source, place, graph.variable(0));
  const Expr slope = graph.derivatives({value}, 0)[0];
  return Formula(graph, {value, slope}, 1);
}

Formula Formula::of_plugin(const std::string& source, const char* kind, const std::string& name) {
  try {
    return of_x(source, text("The ", kind, " '", name, "'"));
  } catch (const StudyError& error) {
    throw PluginError(error.what());
  }
}

double Formula::operator()(double x) {
  frame_[0].setConstant(x);
  run(tape_, frame_.data());
  return frame_[results_[0]][0];
}

std::vector<double> Formula::operator()(const std::vector<double>& variables) {
  for (int i = 0; i < length(variables); ++i) frame_[i].setConstant(variables[i]);
  run(tape_, frame_.data());
  std::vector<double> values;
  values.reserve(results_.size());
  for (const int slot : results_) values.push_back(frame_[slot][0]);
  return values;
}

}  // namespace hybridfit
