#include "recipes/goal_terms.hpp"

#include <algorithm>
#include <map>

#include "expression/parser.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

using Scope = std::map<std::string, Expr>;

Scope scope_of(Equations& equations, const std::string& clock) {
  const Process& process = equations.process;
  const Layout& layout = equations.layout;
  Graph& graph = equations.graph;
  Scope scope = {{clock, graph.variable(layout.time)}, {"t", graph.variable(layout.time)}};
  const auto declare = [&](const std::vector<std::string>& names, int index) {
    for (const std::string& name : names) scope[name] = graph.variable(index++);
  };
  const auto define = [&](const std::vector<std::string>& names, const Exprs& values) {
    for (int i = 0; i < length(names); ++i) scope[names[i]] = values[i];
  };
  declare(names_of(process.states), 0);
  declare(names_of(process.inputs), layout.inputs);
  declare(names_of(process.parameters), layout.parameters);
  for (const Constant& constant : process.constants) scope[constant.name] = graph.constant(constant.value);
  define(process.network.outputs, equations.named.rates);
  define(names_of(process.terms), equations.named.terms);
  define(names_of(process.outputs), equations.named.outputs);
  return scope;
}

Expr parse_goal_term(Equations& equations, const Scope& scope, const Definition& term) {
  return parse(equations.graph, term.expression, term.name, [&](const std::string& name, bool slope) {
    if (slope) throw StudyError("a goal cannot use der(). Give it a name under [terms] of the study.");
    if (scope.contains(name)) return scope.at(name);
    for (const Output& output : equations.process.outputs)
      if (name == output.name + "_lo" || name == output.name + "_hi")
        throw StudyError(text("'", name, "' is an end of a band. Write '", output.name,
                              "', and set with confidence how safely the limits are kept."));
    std::vector<std::string> known;
    for (const auto& entry : scope) known.push_back(entry.first);
    const std::string hint = suggestion(name, known);
    throw StudyError(
        text("'", name, "' is not in the model.", hint.empty() ? " It has " + listed(known) + "." : hint));
  });
}

/// The outputs that a term is computed from, directly or through the model's own terms.
std::vector<int> outputs_in(const Equations& equations, int term) {
  const Exprs parts = equations.graph.parts({equations.named.terms[term]});
  std::vector<int> outputs;
  for (int o = 0; o < length(equations.named.outputs); ++o)
    if (std::ranges::count(parts, equations.named.outputs[o])) outputs.push_back(o);
  return outputs;
}

/// As BandShapes has it: a sigma that needs more than the value gives way to its typical size.
Expr sigma_of(const Ensemble& ensemble, int o, Graph& graph) {
  const Process& process = ensemble.data.process;
  const Output& output = process.outputs[o];
  const Expr value = ensemble.equations.named.outputs[o];
  Scope scope = {{"value", value}, {output.name, value}};
  for (const Constant& constant : process.constants) scope[constant.name] = graph.constant(constant.value);
  const auto is_known = [&](const std::string& name) { return scope.contains(name); };
  if (output.sigma.empty() || !std::ranges::all_of(names_in(output.sigma, "sigma"), is_known))
    return graph.constant(ensemble.data.bands[o].sigma);
  return parse(graph, output.sigma, "sigma", [&](const std::string& name, bool) { return scope.at(name); });
}

}  // namespace

Model with_goal(const Ensemble& ensemble, const std::vector<Definition>& terms,
                const std::vector<int>& exact_states, const std::string& clock) {
  const auto extended = std::make_shared<Ensemble>(ensemble.data);
  Equations& equations = extended->equations;
  const Scope scope = scope_of(equations, clock);
  for (const Definition& term : terms) {
    const Expr value = parse_goal_term(equations, scope, term);
    equations.named.terms.push_back(value);
    equations.expressions.terms.push_back(equations.graph.without_names({value})[0]);
    equations.process.terms.push_back(term);
    extended->data.process.terms.push_back(term);
  }
  // The model of a group would be made anew from the study, without these terms.
  for (Member& member : extended->data.members)
    for (GroupFit& group : member.groups) group.label.clear();
  extended->dynamics.clear();
  for (const Member& member : extended->data.members)
    extended->dynamics.emplace_back(equations, extended->data.structure, member);
  for (const int state : exact_states)
    if (!extended->variation.initial.empty()) extended->variation.initial.at(state).estimated = false;
  return Model(extended);
}

Expr residual_variance(const Ensemble& ensemble, int term, Graph& graph) {
  const Expressions& named = ensemble.equations.named;
  Expr sum = graph.constant(0);
  if (!ensemble.variation.noise.empty() || ensemble.data.bands.empty()) return sum;
  for (const int o : outputs_in(ensemble.equations, term)) {
    const Expr error = graph.affine(sigma_of(ensemble, o, graph), ensemble.data.bands[o].noise);
    const Expr moved =
        graph.substitute({named.terms[term]}, {{named.outputs[o], graph.add(named.outputs[o], error)}})[0];
    const Expr gap = graph.subtract(moved, named.terms[term]);
    sum = graph.add(sum, graph.multiply(gap, gap));
  }
  return sum;
}

double widening(const Ensemble& ensemble, int term) {
  const std::vector<Band>& bands = ensemble.data.bands;
  if (bands.empty()) return 1;
  std::vector<int> outputs = outputs_in(ensemble.equations, term);
  if (outputs.empty()) outputs = counting(length(bands));
  double largest = 1;
  for (const int o : outputs)
    largest = std::max(largest, bands[o].model_factor * bands[o].factor / kNormalQuantile);
  return largest;
}

}  // namespace hybridfit
