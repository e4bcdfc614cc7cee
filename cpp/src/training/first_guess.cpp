#include "training/first_guess.hpp"

#include <cmath>

#include "training/group_blocks.hpp"
#include "training/scouting.hpp"

namespace hybridfit {

namespace {

bool is_scouted(const Problem& problem, long start) {
  return start > 2 && !problem.equations.has_network() && problem.strategy.scout_rounds > 0 &&
         problem.settings().learning == Learning::sensitivity;
}

Member base_of(const Problem& problem, const BootSetup& boot, long start, Random& random, const Team& team) {
  if (is_scouted(problem, start)) return scout(problem, boot, random, team);
  Member base = boot.blank;
  for (int p = 0; p < length(base.parameters) && start % 2 == 0; ++p)
    base.parameters[p] = problem.equations.process.parameters[p].start;
  return base;
}

Unknowns unknowns_of(const Problem& problem, const BootSetup& boot, long start, const Member& base) {
  const bool keeps_signs = start % 4 >= 2;
  std::vector<Transform> transforms;
  for (int p = 0; p < length(base.parameters); ++p) {
    const Parameter& parameter = problem.equations.process.parameters[p];
    const double guess = base.parameters[p];
    Transform& transform = transforms.emplace_back(transform_of(parameter));
    transform.scale = problem.pilot.constant.size_of(p, guess);
    transform.logarithmic = guess > 0 && (transform.logarithmic || keeps_signs);
  }
  return plain_unknowns(problem.equations, problem.data, problem.structure.scales, base, transforms,
                        boot.split);
}

}  // namespace

FirstGuess::FirstGuess(const Problem& problem, const BootSetup& boot, long start, Random& random,
                       const Team& team)
    : boot_(boot),
      random_(random),
      unknowns_(
          with_group_blocks(problem, boot.split,
                            unknowns_of(problem, boot, start, base_of(problem, boot, start, random, team)))),
      values_(first_values(problem.equations, problem.data, unknowns_)),
      learns_from_slopes_(problem.pilot.slopes_guide && start % 2 && !is_scouted(problem, start)) {
  boot.draw_weights(random, values_);
  const bool scatters = start > 4 && !is_scouted(problem, start);
  for (int p = 0; p < unknowns_.blocks_at(Level::shared) && scatters; ++p) {
    if (unknowns_.base().parameters[p] == 0) values_[unknowns_.position(p)] = random.normal();
    multiply_parameter(values_, p, std::exp(boot.strategy.parameter_scatter * random.normal()));
  }
}

void FirstGuess::multiply_parameter(Vector& values, int parameter, double factor) const {
  values[unknowns_.position(parameter)] = unknowns_.blocks()[parameter].transform.unknown(
      unknowns_.base().parameters[parameter], factor * unknowns_.value(parameter, values));
}

bool FirstGuess::restart_where_finite(LevenbergMarquardt& optimiser, const Vector& preferred) {
  const bool finite = optimiser.restart(values_);
  if (preferred != values_) {
    const double cost = optimiser.evaluation().cost;
    if (optimiser.restart(preferred) && optimiser.evaluation().cost <= cost) return true;
    optimiser.restart(values_);
  }
  if (finite) return true;
  // Smaller rates and parameters mostly cure a blow-up. In between, other parameters are tried at random.
  for (int attempt = 0; attempt < boot_.strategy.finite_attempts; ++attempt) {
    const bool shrinks = attempt % 2 == 0;
    const double share = std::pow(0.5, attempt / 2 + 1);
    Vector values = values_;
    boot_.draw_weights(random_, values);
    for (int j = 0, rates = length(boot_.output_biases); j < rates && shrinks; ++j)
      values[unknowns_.weights() - rates + j] -=
          (1 - share) * boot_.blank.rate_offsets[j] / boot_.blank.rate_scales[j];
    for (int p = 0; p < unknowns_.blocks_at(Level::shared); ++p)
      multiply_parameter(values, p, shrinks ? share : std::exp(2 * random_.normal()));
    if (optimiser.restart(values)) return true;
  }
  return false;
}

}  // namespace hybridfit
