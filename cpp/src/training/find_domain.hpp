// Where training vouches for a model.
#pragma once

#include "prediction/scoring.hpp"
#include "training/problem.hpp"

namespace hybridfit {

/// The times at which to look at a run between its samples: some rows from all along it, and its inputs'
/// extremes.
std::vector<double> times_for_domain(const Schedule& schedule);

/// From the ensemble's predictions of the training runs.
Domain find_domain(const Problem& problem, const Ensemble& ensemble,
                   const std::vector<PredictedRun>& predicted);

}  // namespace hybridfit
