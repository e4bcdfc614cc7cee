#include "training/first_guess.hpp"

#include <cmath>

namespace hybridfit {

FirstGuess::FirstGuess(const Problem& problem, const BootSetup& boot, long start, Random& random)
    : boot_(boot), random_(random), unknowns_(problem.unknowns(boot.split)) {
  const bool odd = start % 2, keeps_signs = start % 4 >= 2;
  learns_from_slopes_ = !problem.pilot.comparisons.empty() && odd;
  std::vector<double> parameters = problem.pilot.scanned_parameters;
  for (int p = 0; p < length(parameters); ++p) {
    if (!odd) parameters[p] = problem.equations.process.parameters[p].start;
    Transform& transform = unknowns_.parameters[p];
    if (parameters[p] != 0) transform.scale = std::abs(parameters[p]);
    transform.logarithmic |= keeps_signs && parameters[p] > 0;
  }
  values_ = first_values(problem.equations, problem.data, unknowns_, boot.split, parameters);
  boot.draw_weights(random, values_);
  for (int i = unknowns_.weights; i < unknowns_.shared() && start > 4; ++i) {
    if (parameters[i - unknowns_.weights] == 0) values_[i] = random.normal();
    multiply_parameter(values_, i, std::exp(1.5 * random.normal()));
  }
}

void FirstGuess::multiply_parameter(Vector& values, int index, double factor) const {
  values[index] =
      unknowns_.transform(index).logarithmic ? values[index] + std::log(factor) : values[index] * factor;
}

bool FirstGuess::restart_where_finite(LevenbergMarquardt& optimiser, const Vector& preferred) {
  const bool finite = optimiser.restart(values_);
  if (preferred != values_) {
    const double cost = optimiser.costs().train;
    if (optimiser.restart(preferred) && optimiser.costs().train <= cost) return true;
    optimiser.restart(values_);
  }
  if (finite) return true;
  // Smaller rates and parameters mostly cure a blow-up. In between, other parameters are tried at random.
  for (int attempt = 0; attempt < 24; ++attempt) {
    const bool shrinks = attempt % 2 == 0;
    const double share = std::pow(0.5, attempt / 2 + 1);
    Vector values = values_;
    boot_.draw_weights(random_, values);
    for (int j = 0, rates = length(boot_.output_biases); j < rates && shrinks; ++j)
      values[unknowns_.weights - rates + j] -=
          (1 - share) * boot_.blank.rate_offsets[j] / boot_.blank.rate_scales[j];
    for (int i = unknowns_.weights; i < unknowns_.shared(); ++i)
      multiply_parameter(values, i, shrinks ? share : std::exp(2 * random_.normal()));
    if (optimiser.restart(values)) return true;
  }
  return false;
}

}  // namespace hybridfit
