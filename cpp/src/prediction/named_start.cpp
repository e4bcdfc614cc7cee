#include "prediction/named_start.hpp"

#include "data/first_row.hpp"
#include "prediction/arguments.hpp"

namespace hybridfit {
namespace {

/// In the order of the names, with NaN for those that are not given.
std::vector<double> in_order(const Simulator::Named& given, const std::vector<std::string>& names,
                             const char* what) {
  std::vector<double> values(names.size(), kMissing);
  for (const auto& [name, value] : given) {
    values[place_of(name, names, what)] = value;
    if (!std::isfinite(value)) refuse_number(name);
  }
  return values;
}

/// The outputs whose first samples a value from [initial] reads.
std::vector<int> samples_in(const Equations& equations, const InitialValue& initial) {
  std::vector<int> outputs;
  for (const int variable : equations.graph.variables({initial.value}))
    if (variable >= equations.layout.samples && variable < equations.layout.amounts)
      outputs.push_back(variable - equations.layout.samples);
  return outputs;
}

void take_starting_states(const Ensemble& ensemble, Simulator::Named given, NamedStart& start) {
  start.samples.assign(ensemble.output_names.size(), kMissing);
  for (const InitialValue& initial : ensemble.equations.initial) {
    for (const int output : samples_in(ensemble.equations, initial)) {
      const auto sample = given.extract(ensemble.output_names[output]);
      if (!sample) continue;
      if (!std::isfinite(sample.mapped())) refuse_number(sample.key());
      start.samples[output] = sample.mapped();
    }
  }
  start.states = in_order(given, ensemble.state_names, "state");
}

void require_states(const Equations& equations, double time, const NamedStart& start) {
  const Process& process = equations.process;
  std::vector<std::string> absent;
  for (int i = 0; i < length(process.states); ++i)
    if (std::isnan(start.states[i]) && !process.states[i].fit &&
        !std::ranges::count(equations.initial, i, &InitialValue::state))
      absent.push_back(process.states[i].name);
  if (!absent.empty()) throw DataError(text("Give ", listed(absent), " among the states."));

  const double meant = process.initial_time.value_or(0);
  for (const InitialValue& initial : equations.initial) {
    const State& state = process.states[initial.state];
    if (state.fit || !std::isnan(start.states[initial.state])) continue;
    for (const int output : samples_in(equations, initial))
      if (std::isnan(start.samples[output]))
        throw DataError(text("Give '", state.name, "' among the states, or '", process.outputs[output].name,
                             "', from which [initial] works it out."));
    if (time != meant && !process.initial_on_first_row && !holds_at_any_time(equations, initial))
      throw DataError(text("Give '", state.name, "' among the states: [initial] gives it at time ", meant,
                           ", and the simulator begins at time ", time, "."));
  }
}

void take_starting_inputs(const Ensemble& ensemble, const Simulator::Named& given, NamedStart& start) {
  const std::vector<Signal>& signals = ensemble.equations.signals;
  start.inputs = in_order(given, ensemble.input_names, "input");
  std::vector<std::string> absent;
  for (int s = 0; s < length(signals); ++s) {
    if (!std::isnan(start.inputs[s])) continue;
    const Input& input = ensemble.data.process.inputs[signals[s].input];
    if (!input.missing || given.contains(input.name)) {
      absent.push_back(signals[s].name);
    } else if (signals[s].slope) {
      start.inputs[s] = 0;
      start.assumed_slopes.push_back(s);
    } else {
      start.inputs[s] = *input.missing;
    }
  }
  if (!absent.empty()) throw DataError(text("Give ", listed(absent), " among the inputs."));
}

}  // namespace

NamedStart named_start(const Ensemble& ensemble, double time, const Simulator::Named& states,
                       const Simulator::Named& inputs) {
  NamedStart start;
  take_starting_states(ensemble, states, start);
  take_starting_inputs(ensemble, inputs, start);
  require_states(ensemble.equations, time, start);
  return start;
}

}  // namespace hybridfit
