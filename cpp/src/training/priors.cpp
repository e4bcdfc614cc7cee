#include "training/priors.hpp"

#include <algorithm>

#include "support/statistics.hpp"

namespace hybridfit {

Priors::Priors(const Problem& problem, const Unknowns& unknowns, Fit fit)
    : strategy_(&problem.strategy),
      decay_(problem.structure.layer_sizes, problem.strategy),
      spreads_(unknowns, problem.strategy),
      groups_(problem) {
  if (fit == Fit::samples && problem.settings().noise == NoiseSetting::learned)
    learned_.emplace(LearnedNoise::shaped_outputs(problem.equations.process));
}

Vector Priors::precisions(const Unknowns& unknowns) const {
  Vector precisions = Vector::Zero(unknowns.size());
  precisions.head(unknowns.weights()) = decay_.strengths();
  spreads_.set_precisions(learned_ ? learned_->unit() * learned_->dependence() : 1, precisions);
  groups_.set_precisions(unknowns, precisions);
  return precisions;
}

void Priors::impose(LevenbergMarquardt& optimiser) const {
  optimiser.precisions = precisions(optimiser.objective().unknowns());
  optimiser.weigh(noise());
}

void Priors::learn(LevenbergMarquardt& optimiser) {
  const Unknowns& unknowns = optimiser.objective().unknowns();
  if (unknowns.weights() == 0 && !learned_ && !unknowns.has_groupings()) return;
  const Vector determined = optimiser.determined();
  if (!determined.allFinite()) return;
  determined_ = determined;
  if (learned_ && ++lessons_ > 0) {
    const double following = optimiser.objective().serial_correlation();
    const double misfit = (following - strategy_->white_correlation) /
                          (strategy_->misfit_correlation - strategy_->white_correlation);
    learned_->learn(optimiser.objective().observations(),
                    {.fitted = determined_.sum(),
                     .relative = lessons_ > strategy_->constant_noise_updates,
                     .usual_outliers = strategy_->usual_outliers,
                     .misfit = std::clamp(misfit, 0.0, 1.0),
                     .dependence = dependence_of(following, strategy_->most_dependent)});
    spreads_.adapt(optimiser.values(), determined_);
    impose(optimiser);
  }
  groups_.adapt(optimiser, determined_);
  if (unknowns.weights() > 0) decay_.adapt(optimiser, determined_);
}

double Priors::loss(LevenbergMarquardt& optimiser) const {
  if (!optimiser.refresh()) return kInfinity;
  double loss =
      determined_.size() == optimiser.values().size() ? spreads_.loss(optimiser.values(), determined_) : 0;
  loss += groups_.loss(optimiser.objective().unknowns(), optimiser.values());
  for (const Observation& each : optimiser.objective().observations())
    if (each.trains) loss -= each.share * learned_->log_density(each);
  return loss + optimiser.values().head(decay().size()).cwiseAbs2().dot(decay()) / (2 * learned_->unit());
}

}  // namespace hybridfit
