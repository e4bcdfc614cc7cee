#include "equations/analysis.hpp"

#include <algorithm>
#include <set>

#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// The balances and what they read through the network.
Exprs dynamic_roots(const Equations& equations) {
  Exprs roots = equations.expressions.balances;
  const Exprs& inputs = equations.expressions.network_inputs;
  if (equations.uses_network(roots)) roots.insert(roots.end(), inputs.begin(), inputs.end());
  return roots;
}

std::vector<Signal> find_signals(const Equations& equations) {
  Exprs everything(equations.graph.size());
  for (Expr expr = 0; expr < length(everything); ++expr) everything[expr] = expr;
  const std::vector<int> known = equations.graph.variables(everything);
  const std::vector<int> driving = equations.graph.variables(dynamic_roots(equations));

  std::vector<Signal> signals;
  for (const bool slope : {false, true}) {
    for (int input = 0; input < length(equations.process.inputs); ++input) {
      const int slot = (slope ? equations.layout.slopes : equations.layout.inputs) + input;
      const std::string& name = equations.process.inputs[input].name;
      if (std::ranges::binary_search(known, slot))
        signals.push_back({slope ? "der(" + name + ")" : name, input, slope, slot,
                           std::ranges::binary_search(driving, slot)});
    }
  }
  return signals;
}

std::vector<double> find_switch_times(Equations& equations) {
  Graph& graph = equations.graph;
  const Expr time = graph.variable(equations.layout.time);
  std::vector<double> times;
  for (const Expr part : graph.parts(dynamic_roots(equations))) {
    const Node node = graph[part];
    if (node.op != Op::less && node.op != Op::less_equal && node.op != Op::min && node.op != Op::max)
      continue;
    const Expr gap = graph.affine(graph.subtract(node.operands[0], node.operands[1]), 1);
    if (gap == time) times.push_back(0);
    if (graph[gap].op == Op::affine && graph[gap].operands[0] == time)
      times.push_back(-graph[gap].offset / graph[gap].scale);
  }
  std::ranges::sort(times);
  return times;
}

std::vector<int> find_switching_parameters(const Equations& equations) {
  Exprs conditions;
  for (const Expr part : equations.graph.parts(dynamic_roots(equations)))
    if (equations.graph[part].op == Op::where) conditions.push_back(equations.graph[part].operands[0]);
  std::vector<int> parameters;
  for (const int variable : equations.graph.variables(conditions))
    if (variable >= equations.layout.parameters && variable < equations.layout.one)
      parameters.push_back(variable - equations.layout.parameters);
  return parameters;
}

/// The variables that the roots always divide by, as V in F / V or F / (X * V). A where() may guard a
/// division.
std::set<int> divisors(const Graph& graph, const Exprs& roots) {
  std::set<Expr> reached(roots.begin(), roots.end()), dividing;
  std::set<int> variables;
  const Exprs parts = graph.parts(roots);
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    const Node node = graph[*part];
    if (!reached.contains(*part) || node.op == Op::where) continue;
    reached.insert(node.operands.begin(), node.operands.end());
    if (node.op == Op::divide) dividing.insert(node.operands[1]);
    if (!dividing.contains(*part)) continue;
    if (node.op == Op::variable) variables.insert(node.variable);
    if (node.op == Op::multiply || (node.op == Op::affine && node.offset == 0))
      dividing.insert(node.operands.begin(), node.operands.end());
  }
  return variables;
}

void find_volumes(Equations& equations) {
  const Process& process = equations.process;
  Exprs roots = dynamic_roots(equations);
  for (const Exprs& event : equations.expressions.events)
    roots.insert(roots.end(), event.begin(), event.end());
  const std::set<int> dividing = divisors(equations.graph, roots);
  const auto takes_boluses = [&](const std::string& name) {
    return std::ranges::count(process.events, name, &Event::volume) > 0;
  };
  for (int i = 0; i < equations.state_count(); ++i)
    if (takes_boluses(process.states[i].name) ||
        (dividing.contains(i) && !equations.is_fitted(equations.expressions.balances[i])))
      equations.volumes.push_back(i);
  for (Signal& signal : equations.signals)
    signal.is_volume = !signal.slope && (takes_boluses(signal.name) || dividing.contains(signal.slot));
}

std::vector<bool> find_exponents(const Equations& equations) {
  Exprs roots = equations.expressions.balances, exponents;
  roots.insert(roots.end(), equations.expressions.outputs.begin(), equations.expressions.outputs.end());
  for (const Expr part : equations.graph.parts(roots)) {
    const Node node = equations.graph[part];
    if (node.op == Op::power) exponents.push_back(node.operands[1]);
    constexpr Op kin[] = {Op::exp, Op::expm1, Op::softplus, Op::sigmoid, Op::tanh, Op::atan, Op::erf};
    if (std::ranges::count(kin, node.op)) exponents.push_back(node.operands[0]);
  }
  std::vector<bool> found;
  for (int rate = equations.layout.rates(); length(found) < length(equations.expressions.rates); ++rate)
    found.push_back(equations.graph.uses(exponents, rate, rate + 1));
  return found;
}

int measuring_output(const Equations& equations, int state) {
  int found = -1;
  for (int o = 0; o < length(equations.expressions.outputs); ++o) {
    if (equations.graph.variables({equations.expressions.outputs[o]}) != std::vector{state}) continue;
    if (found < 0 || equations.process.outputs[o].name == equations.process.states[state].name) found = o;
  }
  return found;
}

}  // namespace

void analyse(Equations& equations) {
  const int time = equations.layout.time;
  equations.signals = find_signals(equations);
  equations.switch_times = find_switch_times(equations);
  equations.balances_use_time = equations.graph.uses(equations.expressions.balances, time, time + 1);
  equations.switching_parameters = find_switching_parameters(equations);
  equations.exponents = find_exponents(equations);
  for (int i = 0; i < equations.state_count(); ++i)
    equations.measuring_outputs.push_back(measuring_output(equations, i));
  find_volumes(equations);
}

}  // namespace hybridfit
