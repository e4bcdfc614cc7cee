#include "equations/checks.hpp"

#include <cmath>
#include <map>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "support/lanes.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

void check_names(const Process& process) {
  std::map<std::string, std::string> owners = {{"t", "the time"}, {"in_domain", "a column of predictions"}};
  const auto claim = [&](const std::vector<std::string>& names, const std::string& owner) {
    check_limit(length(names), limits::names, "names in " + owner);
    for (const std::string& name : names) {
      if (name.empty()) throw StudyError(text("A name in ", owner, " is empty."));
      if (const auto [entry, added] = owners.try_emplace(name, owner); !added)
        throw StudyError(
            text("'", name, "' is used twice: for ", entry->second, " and in ", owner, ". Rename one."));
    }
  };
  claim(names_of(process.states), "[states]");
  claim(names_of(process.terms), "[terms]");
  claim(process.network.outputs, "network.outputs");
  claim(names_of(process.constants), "[constants]");
  claim(names_of(process.parameters), "[parameters]");

  // An event's column may also be an input, and an output without a value stands for what has its name.
  auto shared = owners;
  claim(names_of(process.events), "[events]");
  owners.swap(shared);
  claim(names_of(process.inputs), "[inputs]");
  check_limit(length(process.outputs), limits::names, "names in [outputs]");
  for (const Output& output : process.outputs) {
    if (!output.value.empty() && output.value != output.name) claim({output.name}, "[outputs] with a value");
    claim({output.name + "_lo", output.name + "_hi"}, "the band of an output");
  }
}

void check_network(const Network& network) {
  if (network.outputs.empty()) {
    if (!network.inputs.empty() || !network.per.empty())
      throw StudyError("network.outputs is empty: name the rates that it gives.");
    return;
  }
  check_limit(length(network.inputs), limits::names, "network inputs");
  check_limit(network.hidden_layers, limits::hidden_layers, "hidden layers");
  if (network.hidden_layers < 0)
    throw StudyError(text("network.hidden_layers is ", network.hidden_layers, ", but must be 0 or more."));
  if (network.hidden_units < 1)
    throw StudyError(text("network.hidden_units is ", network.hidden_units, ", but must be 1 or more."));
  check_limit(network.hidden_units, limits::weights, "hidden units, and so weights");
  if (network.scalers.size() != 1 && network.scalers.size() != network.inputs.size())
    throw StudyError(text("network.scaler has ", network.scalers.size(), " entries for ",
                          network.inputs.size(), " inputs. Give one for all, or one for each."));
}

void check_parameter(const Parameter& parameter) {
  const double low = parameter.min.value_or(-kInfinity), high = parameter.max.value_or(kInfinity);
  if (!std::isfinite(parameter.start) || !(low <= parameter.start && parameter.start <= high))
    throw StudyError(text("parameters.", parameter.name, ": start = ", parameter.start,
                          " must be a number between min and max (", low, " and ", high, ")."));
}

}  // namespace

void check_process(const Process& process) {
  check_limit(length(process.states), limits::states, "states");
  check_network(process.network);
  check_names(process);
  for (const Parameter& parameter : process.parameters) check_parameter(parameter);
}

}  // namespace hybridfit
