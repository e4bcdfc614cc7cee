// A model with other constants or parameters.
#include <algorithm>

#include "hybridfit/errors.hpp"
#include "model/ensemble.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// The value is known exactly. Runs still scatter around it.
void fix_parameter(ModelData& data, int p, double value) {
  const Parameter& parameter = data.process.parameters[p];
  if (value < parameter.min.value_or(-kInfinity) || value > parameter.max.value_or(kInfinity))
    throw DataError(text("'", parameter.name, "' must lie between ", parameter.min.value_or(-kInfinity),
                         " and ", parameter.max.value_or(kInfinity), ", and is ", value, "."));
  if (!parameter.per.empty())
    throw DataError(
        text("'", parameter.name, "' has a value for each ", parameter.per, ". Choose the group first."));
  const int size = length(data.process.parameters) + length(data.process.states);
  for (Member& member : data.members) {
    member.parameters[p] = value, member.parameter_errors[p] = 0;
    std::vector<double>& covariance = member.variation.covariance;
    for (int other = 0; other < size && !covariance.empty(); ++other)
      covariance[p * size + other] = covariance[other * size + p] = 0;
    for (GroupFit& group : member.groups)
      for (int row = 0; row < size && !group.covariance.empty(); ++row) group.covariance[row * size + p] = 0;
  }
}

}  // namespace

Model Model::with_values(const std::map<std::string, double>& values) const {
  ModelData data = ensemble_->data;
  for (const auto& [name, value] : values) {
    if (!std::isfinite(value)) throw DataError(text("'", name, "' must be a finite number."));
    if (const int constant = index_of(data.process.constants, name); constant >= 0) {
      data.process.constants[constant].value = value;
    } else if (const int parameter = index_of(data.process.parameters, name); parameter >= 0) {
      fix_parameter(data, parameter, value);
    } else {
      std::vector<std::string> known = names_of(data.process.constants);
      for (const Parameter& each : data.process.parameters) known.push_back(each.name);
      throw DataError(text("The model has no constant or parameter '", name, "'.", suggestion(name, known)));
    }
  }
  return Model(std::make_shared<Ensemble>(std::move(data)));
}

}  // namespace hybridfit
