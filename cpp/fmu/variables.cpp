#include "variables.hpp"

#include <algorithm>
#include <set>

#include "fmi2.hpp"

namespace hybridfit::fmu {

std::string name_of_slope(const std::string& input) { return "der(" + input + ")"; }
std::string name_of_total(const std::string& event) { return "total(" + event + ")"; }

std::vector<Variable> variables_of(const Model& model) {
  // The exporter gives a plugin that behaves like one of these the standard name.
  std::set<std::string> held;
  for (const Input& input : model.process().inputs) {
    std::string method = input.interpolation;
    for (char& letter : method)
      if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    if (method == "const" || method == "step" || method == "sum") held.insert(input.name);
    if (method == "linear") held.insert(name_of_slope(input.name));
  }

  std::vector<Variable> variables;
  const auto taken = [&](const std::string& name) {
    return std::ranges::find(variables, name, &Variable::name) != variables.end();
  };
  const auto add_results = [&](const std::vector<std::string>& names, Role role) {
    // An output may simply be a state, a rate or an input.
    for (std::size_t i = 0; i < names.size(); ++i)
      if (!taken(names[i])) variables.push_back({names[i], role, i});
  };

  for (std::size_t i = 0; i < model.inputs().size(); ++i) {
    const std::string& name = model.inputs()[i];
    variables.push_back({name, Role::input, i, model.typical_inputs()[i], held.contains(name)});
  }
  for (std::size_t i = 0; i < model.events().size(); ++i) {
    const std::string& name = model.events()[i];
    variables.push_back({taken(name) ? name + "_amount" : name, Role::event, i, 0, true});
  }
  add_results(model.states(), Role::state);
  add_results(model.outputs(), Role::output);
  add_results(model.rates(), Role::rate);
  variables.push_back({"in_domain", Role::in_domain, 0, 0, true});
  for (std::size_t i = 0; i < model.states().size(); ++i)
    variables.push_back({model.states()[i] + "_start", Role::start, i, model.typical_states()[i]});
  for (std::size_t i = 0; i < model.events().size(); ++i)
    variables.push_back({name_of_total(model.events()[i]), Role::total, i, 0, true});
  if (!model.events().empty()) variables.push_back({"long_pulses", Role::long_pulses});
  return variables;
}

/// For the exporter: reports each variable of the model file's text. False if that is no model.
HYBRIDFIT_EXPORT bool hybridfitListVariables(const char* model_text,
                                             void (*report)(const char* name, const char* role, double start,
                                                            bool held)) try {
  constexpr const char* roles[] = {"input", "event",  "total", "start",    "long_pulses",
                                   "state", "output", "rate",  "in_domain"};
  for (const Variable& variable : variables_of(Model::from_json(model_text)))
    report(variable.name.c_str(), roles[static_cast<int>(variable.role)], variable.start, variable.held);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace hybridfit::fmu
