#include "training/refine_steps.hpp"

#include <algorithm>
#include <cmath>

namespace hybridfit {

bool refine_steps(Objective& objective, Objective& reference, LevenbergMarquardt& optimiser) {
  Accuracy& accuracy = objective.accuracy;
  reference.accuracy.nudge = accuracy.nudge;
  double last_gap = kInfinity;
  for (bool changed = false;; changed = true) {
    if (!optimiser.refresh()) return false;
    if (accuracy.stepping.tolerance < 1e-9) return changed;
    reference.accuracy.stepping.tolerance = std::min(kPredictionTolerance, accuracy.stepping.tolerance / 30);
    const bool finite = std::isfinite(reference.evaluate(optimiser.values()).train);
    const Eigen::ArrayXd gaps = (objective.residuals() - reference.residuals()).abs();
    const double gap = finite ? gaps.isFinite().select(gaps, 0).maxCoeff() : kInfinity;
    // Under 1 % of sigma, and well under the misfit, so that exact data gives exact parameters.
    const double least = objective.unknowns().weights > 0 ? 0.002 : 0;
    if (gap <= std::clamp(0.3 * objective.errors(optimiser.costs()).train, least, 0.01) ||
        (!finite && changed))
      return changed;

    if (gap > last_gap / 2 &&
        !accuracy.all_rows) {  // shorter steps did not help, so something was stepped over
      accuracy.all_rows = true;
      accuracy.stepping.longest_step = reference.accuracy.stepping.longest_step;
    } else {
      accuracy.stepping.tolerance /= 5;
    }
    last_gap = gap;
  }
}

}  // namespace hybridfit
