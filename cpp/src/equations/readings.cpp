#include "equations/readings.hpp"

#include <algorithm>
#include <utility>

#include "expression/inversion.hpp"
#include "support/messages.hpp"

namespace hybridfit {

std::vector<Reading> find_readings(Equations& equations) {
  const Process& process = equations.process;
  const Exprs& outputs = equations.expressions.outputs;
  const Layout& layout = equations.layout;
  Graph& graph = equations.graph;
  std::vector<bool> known(equations.state_count());
  for (int o = 0; o < length(outputs); ++o)
    if (const int state = equations.state_of_output(o);
        state >= 0 && process.states[state].name == process.outputs[o].name)
      known[state] = true;

  std::vector<Reading> readings;
  for (int before = -1; std::exchange(before, length(readings)) < length(readings);) {
    for (int o = 0; o < length(outputs); ++o) {
      std::vector<int> open = graph.variables({outputs[o]});
      std::erase_if(open, [&](int variable) { return variable >= length(known) || known[variable]; });
      if (open.size() != 1 || graph.uses({outputs[o]}, layout.parameters, layout.one) ||
          equations.uses_network({outputs[o]}))
        continue;
      const Expr value = solved_for(graph, open[0], outputs[o], graph.variable(layout.samples + o));
      if (value == kNone) continue;
      readings.push_back({open[0], o, value});
      known[open[0]] = true;
    }
  }
  return readings;
}

}  // namespace hybridfit
