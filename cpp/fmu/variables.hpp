// The variables of a model's FMU. The exporter and the running FMU both take them from here.
#pragma once

#include <string>
#include <vector>

#include "hybridfit/model.hpp"

namespace hybridfit::fmu {

enum class Role { input, event, total, start, long_pulses, state, output, rate, in_domain };

struct Variable {
  std::string name;
  Role role = Role::input;
  std::size_t index = 0;  ///< among the model's inputs, events, states, outputs or rates
  double start = 0;
  bool held = false;  ///< whether the value jumps, so that a host must not interpolate it
};

/// A variable's value reference is its place in this list. The inputs come first, in the model's order.
std::vector<Variable> variables_of(const Model& model);

std::string name_of_slope(const std::string& input);
std::string name_of_total(const std::string& event);

}  // namespace hybridfit::fmu
