#include "training/priors.hpp"

#include "training/weighting.hpp"

namespace hybridfit {

Priors::Priors(const Problem& problem, const Unknowns& unknowns, Fit fit)
    : strategy_(&problem.strategy),
      plain_(fit == Fit::samples ? implied_sigmas(problem) : std::vector<double>{}),
      decay_(problem.structure.layer_sizes, problem.strategy),
      spreads_(unknowns, problem.strategy) {
  const Process& process = problem.equations.process;
  if (problem.settings().noise == NoiseSetting::plain) return;
  if (fit == Fit::samples) learned_.emplace(LearnedNoise::shaped_outputs(process));
  if (fit == Fit::slopes && strategy_->robust_slopes > 0)
    learned_.emplace(std::vector<bool>(std::max(process.states.size(), process.outputs.size()), true));
}

Vector Priors::precisions(const Unknowns& unknowns) const {
  Vector precisions = Vector::Zero(unknowns.size());
  precisions.head(unknowns.weights()) = decay_.strengths();
  spreads_.set_precisions(learned_ ? learned_->unit() * temper_ : 1, precisions);
  return precisions;
}

void Priors::impose(LevenbergMarquardt& optimiser) const {
  optimiser.precisions = precisions(optimiser.objective().unknowns());
  optimiser.weigh(noise());
}

void Priors::learn(LevenbergMarquardt& optimiser) {
  const Unknowns& unknowns = optimiser.objective().unknowns();
  if (unknowns.weights() == 0 && !learned_) return;
  const LevenbergMarquardt::Posterior posterior = optimiser.posterior();
  if (!posterior.determined.allFinite()) return;
  determined_ = posterior.determined;
  if (learned_) {
    learned_->learn(optimiser.objective().observations(),
                    {determined_.sum(), ++lessons_ > strategy_->constant_noise_updates,
                     strategy_->least_constant_share, strategy_->usual_outliers});
    if (strategy_->x_temper > 0) {
      const double r = std::clamp(optimiser.objective().serial_correlation(), 0.0, strategy_->x_temper);
      temper_ = (1 + r) / (1 - r);
    }
    spreads_.adapt(optimiser, posterior);
    impose(optimiser);
  }
  if (unknowns.weights() > 0) decay_.adapt(optimiser, determined_);
}

double Priors::loss(LevenbergMarquardt& optimiser) const {
  if (!optimiser.refresh()) return kInfinity;
  double loss =
      determined_.size() == optimiser.values().size() ? spreads_.loss(optimiser.values(), determined_) : 0;
  for (const Observation& each : optimiser.objective().observations())
    if (each.trains) loss -= each.share * learned_->log_density(each);
  return loss + optimiser.values().head(decay().size()).cwiseAbs2().dot(decay()) / (2 * learned_->unit());
}

}  // namespace hybridfit
