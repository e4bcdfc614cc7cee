#include "training/refine_steps.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Between the last evaluations of two objectives with the same observations, in sigma.
double largest_gap(const Objective& one, const Objective& other) {
  double largest = 0;
  for (std::size_t i = 0; i < one.observations().size(); ++i) {
    const Observation& each = one.observations()[i];
    const double gap = std::abs(each.predicted - other.observations()[i].predicted) / each.sigma;
    if (std::isfinite(gap)) largest = std::max(largest, gap);
  }
  return largest;
}

}  // namespace

bool refine_steps(LevenbergMarquardt& optimiser, Objective& reference, const Strategy& strategy) {
  Objective& objective = optimiser.objective();
  Accuracy accuracy = objective.accuracy(), finer = reference.accuracy();
  double last_gap = kInfinity;
  for (bool changed = false;; changed = true) {
    if (!optimiser.refresh()) return false;
    if (accuracy.stepping.tolerance < 1e-9) return changed;
    finer.stepping.tolerance = std::min(kPredictionTolerance, accuracy.stepping.tolerance / 30);
    reference.set_accuracy(finer);
    const bool finite = std::isfinite(reference.evaluate(optimiser.values()).cost);
    const double gap = finite ? largest_gap(objective, reference) : kInfinity;
    const double least = objective.unknowns().weights() > 0 ? strategy.least_gap : 0;
    if (gap <= std::clamp(strategy.misfit_share * optimiser.evaluation().train_error, least,
                          strategy.largest_gap) ||
        (!finite && changed))
      return changed;

    if (gap > last_gap / 2 &&
        !accuracy.all_rows) {  // shorter steps did not help, so something was stepped over
      accuracy.all_rows = true;
      accuracy.stepping.checked = false;
      accuracy.stepping.longest_step = finer.stepping.longest_step;
    } else {
      accuracy.stepping.tolerance /= 5;
    }
    objective.set_accuracy(accuracy);
    last_gap = gap;
  }
}

}  // namespace hybridfit
