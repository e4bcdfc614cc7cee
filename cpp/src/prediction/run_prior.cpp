#include "prediction/run_prior.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {

double variance_between_runs(const Ensemble& ensemble, int coefficient) {
  const Variation& variation = ensemble.variation;
  const double of_groups = square(ensemble.group_spreads[coefficient]);
  if (variation.noise.empty()) return of_groups;
  // A spread that was learned from few runs is itself uncertain.
  const double caution =
      student_quantile(std::max(static_cast<double>(variation.runs) - 1, 3.0)) / kNormalQuantile;
  const int rate = coefficient - length(variation.parameters);
  return of_groups + square(caution * (rate >= 0 ? variation.rates[rate]
                                                 : variation.parameters[coefficient] *
                                                       ensemble.central_member().parameters[coefficient]));
}

double prior_covariance(const Ensemble& ensemble, const InitialValues& initial, int first, int second) {
  const Variation& variation = ensemble.variation;
  const int states = length(initial.variances), parameters = length(variation.parameters);
  const double own = first != second  ? 0
                     : first < states ? initial.variances[first]
                                      : variance_between_runs(ensemble, first - states);
  if (variation.covariance.empty() || std::max(first, second) >= states + parameters) return own;
  const auto place = [&](int c) { return c < states ? parameters + c : c - states; };
  const auto share = [&](int c) { return c < states ? initial.borrowed[c] : 1; };
  const double shared = variation.covariance[place(first) * (parameters + states) + place(second)];
  return own + (std::isfinite(shared) ? shared * share(first) * share(second) : 0);
}

}  // namespace hybridfit
