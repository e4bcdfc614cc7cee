#include "observation/learned_noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// The squared half-width of the gross errors, in standard deviations of the ordinary ones.
constexpr double kGrossWidth = 9;
/// Below this share of sigma lies the error of integration, not that of a measurement.
constexpr double kLeastNoise = 1e-7;
/// A variance changes at most by this in one step, so that the fit can follow.
constexpr double kLargestChange = 4;

double normal_density(double squared) {
  return std::exp(-squared / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}
double gross_density(double squared) {
  return std::sqrt(kGrossWidth) / (std::numbers::pi * (kGrossWidth + squared));
}

/// The weighted regression of squared residuals on 1 and on the squared prediction, which is Fisher's
/// scoring.
struct VarianceFit {
  double count = 0, ordinary = 0;
  double w = 0, wx = 0, wxx = 0, wy = 0, wxy = 0;
  double all_x = 0, all_y = 0;  ///< without the weights, so that the large values decide

  void add(double weight, double x, double y) {
    w += weight, wx += weight * x, wxx += weight * x * x, wy += weight * y, wxy += weight * x * y;
  }
  /// The intercept is at least `least` times the slope, and the slope is not negative.
  std::pair<double, double> solve(double least) const {
    const double determinant = w * wxx - wx * wx, slope = (w * wxy - wx * wy) / determinant;
    if (!(determinant > 1e-9 * w * wxx && slope > 0)) return {wy / w, 0};
    // Misses near a depletion look relative too, but must not set the noise of the large values.
    if (const double steepest = kLargestChange * all_y / all_x; slope > steepest)
      return {std::max((wy - steepest * wx) / w, least * steepest), steepest};
    if (const double intercept = (wy - slope * wx) / w; intercept >= least * slope) return {intercept, slope};
    const double tied = (wxy + least * wy) / (wxx + 2 * least * wx + least * least * w);
    return {least * tied, tied};
  }
};

}  // namespace

LearnedNoise::LearnedNoise(const Process& process, const Variation& learned)
    : shaped_(shaped_outputs(process)), outputs_(learned.noise), outlier_share_(learned.outlier_share) {}

std::vector<bool> LearnedNoise::shaped_outputs(const Process& process) {
  std::vector<bool> shaped;
  for (const Output& output : process.outputs) shaped.push_back(!output.sigma.empty());
  return shaped;
}

double LearnedNoise::variance(const Observation& each) const {
  if (outputs_.empty()) return square(each.sigma);
  const Noise& noise = outputs_[each.output];
  if (shaped_[each.output]) return square(noise.factor * each.sigma);
  return square(noise.constant) + square(noise.relative * (each.censored ? each.value : each.predicted));
}

double LearnedNoise::ordinary_chance(double squared) const {
  const double ordinary = (1 - outlier_share_) * normal_density(squared);
  return ordinary / (ordinary + outlier_share_ * gross_density(squared) + 1e-300);
}

double LearnedNoise::outlier_chance(const Observation& each) const {
  return 1 - ordinary_chance(square(each.residual()) / variance(each));
}

double LearnedNoise::log_density(const Observation& each) const {
  const double spread = variance(each), squared = square(each.residual()) / spread;
  const double density =
      (1 - outlier_share_) * normal_density(squared) + outlier_share_ * gross_density(squared);
  return std::log(each.censored || each.initial_state >= 0 ? density / normal_density(0)
                                                           : density * each.sigma / std::sqrt(spread));
}

void LearnedNoise::weigh(std::span<Observation> observations) const {
  for (Observation& each : observations) {
    if (!each.trains) continue;
    const bool first = each.time == 0;
    double spread = variance(each);
    // A first sample has no error of the model in it, and none in common with its neighbours.
    if (misfit_ > 0 && !first) spread *= std::pow(unit_ * square(each.sigma) / spread, misfit_);
    const double precision = 1 / spread,
                 squared = square(each.residual()) * std::min(precision, 1 / variance(each));
    const double ordinary = outputs_.empty() ? 1 : ordinary_chance(squared);
    each.weight = (first ? dependence_ : 1) * each.share * unit_ * precision *
                  (ordinary + (1 - ordinary) / std::sqrt(kGrossWidth + squared));
  }
}

void LearnedNoise::widen(double factor) {
  for (Noise& noise : outputs_)
    noise = {noise.constant * factor, noise.relative * factor, noise.factor * factor};
}

// From a quantile, as one gross error among a few samples would hide behind the spread that it causes itself.
void LearnedNoise::begin(std::span<const Observation> observations) {
  std::vector<std::vector<double>> misses(shaped_.size()), sizes(shaped_.size());
  std::vector<double> sigmas(shaped_.size(), 1);
  for (const Observation& each : observations) {
    sigmas[each.output] = each.sigma;
    if (each.trains) misses[each.output].push_back(std::abs(each.residual()) / each.sigma);
    if (each.trains && each.value != 0) sizes[each.output].push_back(std::abs(each.value));
  }
  for (int o = 0; o < length(shaped_); ++o) {
    const double factor = misses[o].empty() ? 1 : std::max(quantile(misses[o], 0.8), kLeastNoise);
    outputs_.push_back({factor * sigmas[o], 0, factor});
    typical_.push_back(quantile(sizes[o], 0.5));
    smallest_.push_back(quantile(sizes[o], 0.02));
  }
}

void LearnedNoise::learn(std::span<const Observation> observations, const Lesson& lesson) {
  if (outputs_.empty()) begin(observations);
  misfit_ = lesson.misfit, dependence_ = lesson.dependence;
  std::vector<VarianceFit> fits(outputs_.size());
  std::vector<double> sigmas(outputs_.size());
  double count = 0, ordinary_count = 0;
  for (const Observation& each : observations) {
    if (!each.trains || !each.measured || each.censored) continue;
    const double spread = variance(each), squared = square(each.residual());
    const double ordinary = each.share * ordinary_chance(squared / spread);
    count += each.share, ordinary_count += ordinary;
    // A 0 that is met says that nothing was there, and nothing about the noise.
    if (each.value == 0 && squared < 0.01 * spread) continue;
    VarianceFit& fit = fits[each.output];
    fit.count += each.share, fit.ordinary += ordinary;
    sigmas[each.output] = each.sigma;
    if (shaped_[each.output]) {
      fit.add(ordinary, 0, squared / square(each.sigma));
    } else {
      fit.all_x += ordinary * square(each.predicted), fit.all_y += ordinary * squared;
      fit.add(ordinary * square(square(each.sigma) / spread), lesson.relative ? square(each.predicted) : 0,
              squared);
    }
  }
  constexpr double kPriorSamples = 50;
  outlier_share_ = std::min(
      (count - ordinary_count + kPriorSamples * lesson.usual_outliers) / (count + kPriorSamples), 0.1);
  // A fit takes up part of the noise.
  const double unbiased =
      ordinary_count / std::max(ordinary_count - lesson.fitted, 0.1 * ordinary_count + 1e-9);

  for (int o = 0; o < length(outputs_); ++o) {
    const VarianceFit& fit = fits[o];
    if (fit.count == 0) continue;
    Noise& noise = outputs_[o];
    const auto [constant, relative] = fit.solve(square(smallest_[o]));
    // Gross errors are the exception: where they are not, the fit is poor and the noise must allow for it.
    const bool too_narrow = !(fit.ordinary > 0.75 * fit.count);
    const auto towards = [&](double& deviation, double wanted, double most) {
      const double now = square(deviation);
      deviation = std::sqrt(too_narrow ? now * kLargestChange
                                       : std::clamp(wanted * unbiased, now / kLargestChange,
                                                    std::max(most, now) * kLargestChange));
    };
    if (shaped_[o]) {
      towards(noise.factor, std::max(constant, square(kLeastNoise)), 0);
      continue;
    }
    const double at_typical = square(noise.constant) + square(noise.relative * typical_[o]);
    towards(noise.constant,
            std::max(constant,
                     square(kLeastNoise * std::min(sigmas[o], typical_[o] > 0 ? typical_[o] : kInfinity))),
            0);
    towards(noise.relative, relative, at_typical / (square(typical_[o]) + 1e-300));
  }

  // The geometric mean, with a logarithm for every few factors only.
  double logarithm = 0, product = 1, factors = 0;
  for (const Observation& each : observations) {
    if (!each.trains) continue;
    product *= variance(each) / square(each.sigma), ++factors;
    if (product < 1e-150 || product > 1e150) logarithm += std::log(std::exchange(product, 1));
  }
  unit_ = std::exp((logarithm + std::log(product)) / std::max(factors, 1.0));
}

}  // namespace hybridfit
