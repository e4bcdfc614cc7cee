// How far a new run may lie from its prediction, because its initial values and rates are its own.
#pragma once

#include "prediction/initial_values.hpp"
#include "solver/solver.hpp"

namespace hybridfit {

/// For up to eight runs: the variance of each output at each of the run's times, to first order. It includes
/// the uncertainty of a mechanistic model's parameters. Empty where nothing varies.
std::vector<Eigen::ArrayXXd> run_variances(const Ensemble& ensemble, std::span<const Schedule* const> runs,
                                           std::span<const InitialValues> initial,
                                           std::span<const std::vector<double>> times, const Team& team);

}  // namespace hybridfit
