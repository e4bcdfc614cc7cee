#include "recipes/feeds.hpp"

#include <algorithm>

namespace hybridfit {
namespace {

/// A jacket's temperature or a feed's concentration only ever stands in a difference with a state.
bool is_set_against_state(const Graph& graph, const Layout& layout, const Exprs& roots, int variable) {
  return std::ranges::any_of(graph.parts(roots), [&](Expr part) {
    if (graph[part].op != Op::subtract) return false;
    const int left = graph[graph[part].operands[0]].variable, right = graph[graph[part].operands[1]].variable;
    return std::max(left, right) == variable && std::min(left, right) >= 0 &&
           std::min(left, right) < layout.states;
  });
}

}  // namespace

std::vector<int> volume_inputs(const Equations& equations) {
  const Graph& graph = equations.graph;
  const Layout& layout = equations.layout;
  Exprs roots = equations.expressions.balances;
  roots.insert(roots.end(), equations.expressions.network_inputs.begin(),
               equations.expressions.network_inputs.end());
  for (const Exprs& event : equations.expressions.events)
    roots.insert(roots.end(), event.begin(), event.end());
  const Exprs parts = graph.parts(roots);

  std::vector<int> volumes;
  for (const Signal& signal : equations.signals) {
    const auto divides_an_amount = [&](Expr part) {
      const Node node = graph[part];
      return node.op == Op::divide && graph.uses({node.operands[1]}, signal.slot, signal.slot + 1) &&
             graph.uses({node.operands[0]}, 0, layout.parameters);
    };
    if (signal.is_volume && (std::ranges::count(equations.process.events, signal.name, &Event::volume) ||
                             std::ranges::any_of(parts, divides_an_amount)))
      volumes.push_back(signal.input);
  }
  return volumes;
}

bool feeds_into(const Equations& equations, const Control& control, int volume) {
  const Layout& layout = equations.layout;
  if (control.is_event && !equations.process.events[control.index].volume.empty())
    return equations.process.events[control.index].volume == equations.process.inputs[volume].name;

  Graph graph = equations.graph;
  const int flow = control.variable(layout), slot = layout.inputs + volume;
  const Exprs& roots =
      control.is_event ? equations.expressions.events[control.index] : equations.expressions.balances;
  if (is_set_against_state(graph, layout, roots, flow)) return false;
  // A flow acts in proportion to itself. It dilutes concentrations, or adds to amounts.
  return std::ranges::any_of(graph.derivatives(roots, flow), [&](Expr effect) {
    return !graph.equals(effect, 0) && !graph.uses({effect}, flow, flow + 1) &&
           (graph.uses({effect}, slot, slot + 1) ||
            !(graph.uses({effect}, 0, layout.states) || equations.uses_network({effect})));
  });
}

}  // namespace hybridfit
