#include "training/shooting.hpp"

#include <cmath>

#include "support/statistics.hpp"
#include "training/settling.hpp"

namespace hybridfit {

std::optional<Shot> fit_in_segments(const Problem& problem, const Split& split, const Dynamics& dynamics,
                                    const Position& whole, Priors& priors, const Team& team,
                                    const std::function<bool(LevenbergMarquardt&)>& update) {
  const Strategy& strategy = problem.strategy;
  const Accuracy accuracy = problem.working_accuracy();
  const Segments segments(problem.data, problem.cuts, split, dynamics, whole.unknowns.member(whole.values),
                          accuracy.stepping);
  const Position chain = segments.position(whole);
  Objective objective(dynamics, chain.unknowns, segments.runs(), segments.split(), accuracy, &team);
  Joints joints{strategy.first_gap_weight, strategy.first_pull, segments.anchors(chain)};
  objective.set_joints(joints);
  Random unused{};
  LevenbergMarquardt optimiser(objective, true, unused);
  if (!optimiser.restart(chain.values)) return std::nullopt;
  priors.follow(chain.unknowns);
  priors.postpone_noise(*problem.settings().iterations);
  if (problem.pilot.slopes_guide) priors.limit_decay(strategy.long_decay);
  priors.impose(optimiser);

  const double iterations = static_cast<double>(*problem.settings().iterations);
  Settling settling(strategy.open_gain, strategy.settled_updates);
  for (int k = 1; k <= strategy.open_share * iterations && !settling.over() && update(optimiser); ++k)
    settling.see(optimiser);

  priors.limit_decay(kInfinity);
  // All later samples of a run pull at a gap, and all gaps add up.
  const double closed =
      strategy.last_gap_weight * objective.samples() * length(segments.runs()) / square(length(split.train));
  const double updates = std::floor(strategy.closing_share * iterations);
  for (int k = 1; k <= updates; ++k) {
    joints.weight = strategy.first_gap_weight * std::pow(std::max(closed / strategy.first_gap_weight, 1.0),
                                                         std::min(2 * k / updates, 1.0));
    joints.pull = strategy.first_pull * square(1 - k / updates);
    objective.set_joints(joints);
    priors.impose(optimiser);
    update(optimiser);
  }
  priors.follow(whole.unknowns);
  priors.postpone_noise(0);
  return Shot{segments.for_whole_runs({chain.unknowns, optimiser.values()}, whole), optimiser.damping()};
}

}  // namespace hybridfit
