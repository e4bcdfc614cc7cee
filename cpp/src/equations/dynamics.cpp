#include "equations/dynamics.hpp"

#include <algorithm>

#include "expression/parser.hpp"

namespace hybridfit {

Structure without_fading(const Equations& equations, Structure structure) {
  const Graph& graph = equations.graph;
  std::set<int> rooted;
  for (const Expr part : graph.parts(equations.expressions.balances))
    if (graph[part].op == Op::sqrt || graph[part].op == Op::power)
      rooted.insert(graph[graph[part].operands[0]].variable);
  for (int i = 0; i < equations.state_count(); ++i)
    if (equations.uses_network({equations.expressions.balances[i]}) && !rooted.contains(i))
      structure.scales[i].guard = Guard::none;
  return structure;
}

TableLayout table_layout(const Equations& equations) {
  const Expressions& expressions = equations.expressions;
  TableLayout table{.outputs = equations.state_count()};
  table.terms = table.outputs + length(expressions.outputs);
  table.rates = table.terms + length(expressions.terms);
  table.network_inputs = table.rates + length(expressions.rates);
  table.size = table.network_inputs + length(expressions.network_inputs);
  return table;
}

Dynamics::Dynamics(const Equations& source, const Structure& structure, const Member& member, Extras extras)
    : equations(source),
      scales(structure.scales),
      duration(structure.duration),
      weight_count(static_cast<int>(hybridfit::weight_count(structure.layer_sizes))) {
  const Layout& layout = equations.layout;
  Graph graph = equations.graph;
  const auto [guarded, held_states] = guard_states(graph, equations, scales);
  held = held_states;

  NetworkGraph network{structure.layer_sizes, {}, graph.variable(layout.rates() + length(guarded.rates))};
  network.shifts_biases = extras.biases;
  network.activation = parse_function(graph, structure.activation, "The activation", network.x);
  for (int i = 0; i < length(member.scalers); ++i)
    network.inputs.push_back(parse_function(graph, member.scalers[i], "A scaler", guarded.network_inputs[i]));
  std::map<Expr, Expr> rates;
  for (int j = 0; j < length(guarded.rates); ++j) {
    const Expr raw = graph.variable(layout.rates() + j);
    const Expr activated = parse_function(graph, structure.output_activation, "The output activation", raw);
    const Expr rate = graph.affine(activated, member.rate_scales[j], member.rate_offsets[j]);
    const Op change = equations.exponents[j] ? Op::add : Op::multiply;
    rates[raw] = extras.rate_factors ? graph.apply(change, rate, graph.variable(layout.factors + j)) : rate;
  }
  const auto differentiate_by = [&](int first, int last) {
    for (int variable = first; variable < last; ++variable) coefficients.push_back(variable);
  };
  differentiate_by(layout.parameters, extras.rate_factors ? layout.one : layout.factors);
  if (extras.controls)
    differentiate_by(layout.inputs, layout.before), differentiate_by(layout.amounts, layout.parameters);
  const auto compile = [&](const Exprs& values, bool differentiable = true) {
    return Function(graph, layout, network, graph.substitute(values, rates),
                    differentiable ? &coefficients : nullptr);
  };

  balances = compile(guarded.balances);
  outputs = compile(guarded.outputs);
  for (const Exprs& event : guarded.events) events.push_back(compile(event));

  Exprs states;
  for (int i = 0; i < layout.states; ++i) states.push_back(graph.variable(i));
  for (const InitialValue& entry : equations.initial) {
    Exprs values = states;
    values[entry.state] = entry.value;
    initial.push_back(compile(values));
  }
  Exprs columns = states;
  for (const Exprs* group : {&guarded.outputs, &guarded.terms, &guarded.rates, &guarded.network_inputs})
    columns.insert(columns.end(), group->begin(), group->end());
  table = compile(columns, false);
}

LaneBuffer Dynamics::make_frame() const {
  int size = std::max({balances.frame_size(), outputs.frame_size(), table.frame_size()});
  for (const auto* functions : {&events, &initial})
    for (const Function& function : *functions) size = std::max(size, function.frame_size());
  LaneBuffer frame(size, Lanes::Zero());
  frame[equations.layout.one].setOnes();
  return frame;
}

}  // namespace hybridfit
