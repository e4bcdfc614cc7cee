#include "equations/open_names.hpp"

#include <algorithm>
#include <set>

#include "equations/checks.hpp"
#include "equations/equations.hpp"
#include "expression/parser.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {

OpenNames open_names(const Process& process) {
  check_process(process);
  std::set<std::string> defined = {"t", "time"};  // `time` gets a better message when it is parsed
  for (const auto& names : {names_of(process.states), names_of(process.inputs), names_of(process.constants),
                            names_of(process.parameters), names_of(process.terms), names_of(process.outputs),
                            names_of(process.events), process.network.outputs})
    defined.insert(names.begin(), names.end());

  OpenNames open;
  const auto scan = [&](const std::string& source, const std::string& place) {
    if (source.empty()) return;
    for (const std::string& name : names_in(source, place))
      if (defined.insert(name).second) open.in_equations.push_back(name);
  };
  for (const std::string& source : process.network.inputs) scan(source, "network.inputs");
  for (const Definition& term : process.terms) scan(term.expression, "terms." + term.name);
  for (const State& state : process.states) {
    scan(state.rate, "states." + state.name);
    scan(state.initial, "initial." + state.name);
  }
  for (const Event& event : process.events)
    for (const auto* definitions : {&event.updates, &event.feed})
      for (const Definition& entry : *definitions)
        scan(entry.expression, "events." + event.name + "." + entry.name);
  for (const Output& output : process.outputs) {
    scan(output.value, "outputs." + output.name + ".value");
    if (output.sigma.empty()) continue;
    for (const std::string& name : names_in(output.sigma, "outputs." + output.name + ".sigma"))
      if (name != output.name && name != "value" && index_of(process.constants, name) < 0)
        open.in_sigmas.push_back(name);
  }
  return open;
}

std::vector<std::string> observed_states(const Process& process) {
  const Equations equations(process);
  std::vector<std::string> names;
  for (const int variable : equations.graph.variables(equations.expressions.outputs))
    if (variable < equations.state_count()) names.push_back(process.states[variable].name);
  return names;
}

std::vector<std::string> possible_outputs(const Process& process) {
  std::vector<std::string> names = names_of(process.states);
  if (names.empty()) {
    names = names_of(process.terms);
    names.insert(names.begin(), process.network.outputs.begin(), process.network.outputs.end());
  }
  for (const std::string& name : process.not_outputs)
    if (!std::ranges::count(names, name))
      throw StudyError(
          text("outputs.", name, " = false names nothing that would be an output.", suggestion(name, names)));
  std::erase_if(names, [&](const std::string& name) {
    return index_of(process.outputs, name) >= 0 || std::ranges::count(process.not_outputs, name) ||
           std::ranges::count(process.events, name, &Event::volume);
  });
  return names;
}

}  // namespace hybridfit
