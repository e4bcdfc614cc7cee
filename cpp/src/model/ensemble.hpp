// What a Model holds.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "equations/dynamics.hpp"
#include "hybridfit/training.hpp"
#include "model/domain.hpp"

namespace hybridfit {

/// Where 95 % of an output's new measurements should fall.
struct Band {
  double sigma = 1;  ///< stands in where the output's sigma is not an expression of its value
  double noise = 0;  ///< as a share of sigma
  double factor = 0;

  double half_width(double local_sigma, double members_variance) const {
    return factor * std::sqrt(noise * local_sigma * noise * local_sigma + members_variance);
  }
};

/// The contents of a model file.
struct ModelData {
  Process process;
  Structure structure;
  Integrator integrator = Integrator::automatic;
  std::optional<double> dt;
  std::vector<Member> members;
  std::vector<Band> bands;  ///< empty for a model that was never trained
  Domain domain;
  std::vector<double> typical_states, typical_inputs;
  std::string reading = "{}";  ///< a JSON object on how to read data files, which the core only keeps
};

struct Ensemble {
  /// Checks every size, and compiles each member.
  explicit Ensemble(ModelData data);
  Ensemble(const Ensemble&) = delete;

  ModelData data;
  Equations equations;
  std::vector<Dynamics> dynamics;
  std::vector<Estimate> parameters;
  std::vector<std::string> state_names, input_names, output_names, event_names;
};

}  // namespace hybridfit
