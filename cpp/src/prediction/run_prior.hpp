// How a new run may differ from the typical one, before any of its later samples is known.
#pragma once

#include "prediction/initial_values.hpp"

namespace hybridfit {

/// A run's coordinates are its states and its coefficients: the parameters, then the rates' factors.
inline int coordinate_count(const Equations& equations) {
  return equations.state_count() + equations.layout.one - equations.layout.parameters;
}

/// Of a parameter, or of the logarithm of a rate.
double variance_between_runs(const Ensemble& ensemble, int coefficient);

/// Of two coordinates at a run's start. It includes the uncertainty of a mechanistic model's parameters.
double prior_covariance(const Ensemble& ensemble, const InitialValues& initial, int first, int second);

}  // namespace hybridfit
