#include "recipes/departures.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "prediction/run_prior.hpp"

namespace hybridfit {
namespace {

/// Of the parameters and then the typical initial values. With a network, the members show it instead.
Eigen::MatrixXd model_covariance(const Ensemble& ensemble) {
  const int size = length(ensemble.parameters) + ensemble.equations.state_count();
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(size, size);
  if (!ensemble.variation.covariance.empty())
    covariance = Eigen::Map<const Eigen::MatrixXd>(ensemble.variation.covariance.data(), size, size);
  else if (!ensemble.equations.has_network())
    for (int p = 0; const Estimate& each : ensemble.parameters)
      covariance(p, p) = each.standard_error * each.standard_error, ++p;
  return covariance.array().isFinite().select(covariance, 0);
}

}  // namespace

std::vector<Departure> departures_of(const Ensemble& ensemble, const InitialValues& initial) {
  const int parameters = length(ensemble.parameters), states = ensemble.equations.state_count();
  const Departure none{std::vector<double>(parameters),
                       std::vector<double>(ensemble.equations.exponents.size()), std::vector<double>(states)};
  std::vector<Departure> departures;
  const auto add = [&](std::vector<double> Departure::* kind, int index, double deviation) {
    if (deviation > 0) (departures.emplace_back(none).*kind)[index] = deviation;
  };
  for (int c = 0; c < parameters + length(none.rates); ++c)
    add(c < parameters ? &Departure::parameters : &Departure::rates, c < parameters ? c : c - parameters,
        std::sqrt(variance_between_runs(ensemble, c)));
  for (int i = 0; i < states; ++i) add(&Departure::initial, i, std::sqrt(initial.variances[i]));

  const Eigen::LDLT<Eigen::MatrixXd> factors(model_covariance(ensemble));
  const Eigen::MatrixXd roots = factors.transpositionsP().transpose() * Eigen::MatrixXd(factors.matrixL());
  for (int k = 0; k < roots.cols(); ++k) {
    if (!(factors.vectorD()[k] > 0)) continue;
    const double deviation = std::sqrt(factors.vectorD()[k]);
    Departure& departure = departures.emplace_back(none);
    departure.learnable = true;
    for (int p = 0; p < parameters; ++p) departure.parameters[p] = deviation * roots(p, k);
    for (int i = 0; i < states; ++i)
      departure.initial[i] = deviation * roots(parameters + i, k) * initial.borrowed[i];
  }
  return departures;
}

double changed(double value, double change, bool keeps_sign) {
  constexpr double kLargestLogarithm = 3;
  if (!keeps_sign) return value + change;
  if (value <= 0) return std::max(value + change, value);
  return value * std::exp(std::clamp(change / value, -kLargestLogarithm, kLargestLogarithm));
}

}  // namespace hybridfit
