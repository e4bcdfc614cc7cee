#include "training/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

constexpr double kCoverage = 0.95, kNormalQuantile = 1.96;

}  // namespace

// Conformal: the factor is the quantile of the errors on unseen runs, each measured against its own band.
std::vector<Band> calibrate_bands(const Ensemble& ensemble, const RunSet& data,
                                  const std::vector<PredictedRun>& predicted, const Strategy& strategy) {
  const bool held_out =
      std::ranges::any_of(predicted, [](const PredictedRun& run) { return run.held_out.members > 0; });
  const std::vector<std::vector<Pair>> pairs = pair_samples(ensemble.equations, data.runs, predicted);
  std::vector<Band> bands;
  std::vector<std::vector<double>> scores(pairs.size());
  std::vector<double> all_scores;
  for (int o = 0; o < length(pairs); ++o) {
    Moments squares;
    for (const Pair& pair : pairs[o]) squares.add(square(pair.miss(pair.predicted) / pair.sample->sigma));
    Band& band = bands.emplace_back(
        Band{data.sigmas[o], squares.count ? std::max(std::sqrt(squares.mean), 1e-9) : 1, 1});
    for (const Pair& pair : pairs[o])
      if (const double error = pair.miss(held_out ? pair.held_out : pair.predicted); std::isfinite(error))
        scores[o].push_back(std::abs(error) / band.half_width(pair.sample->sigma, pair.variance));
    all_scores.insert(all_scores.end(), scores[o].begin(), scores[o].end());
  }
  const double averaging = held_out ? std::min((length(ensemble.data.members) - 1) / 8.0, 1.0) : 0;
  const double coverage = kCoverage - strategy.coverage_allowance * averaging;
  const auto factor = [&](const std::vector<double>& of) {
    return quantile(of, coverage * (1 + 1.0 / std::max(length(of), 1)));
  };
  for (int o = 0; o < length(bands); ++o) {
    const double own = length(scores[o]) / (length(scores[o]) + strategy.pooled_scores + 1e-9);
    bands[o].factor = std::max(std::lerp(factor(all_scores), factor(scores[o]), own), kNormalQuantile);
  }
  return bands;
}

}  // namespace hybridfit
