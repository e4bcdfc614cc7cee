#include "training/weighting.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {

std::vector<double> implied_sigmas(const Problem& problem) {
  const std::vector<Output>& outputs = problem.equations.process.outputs;
  const RunSet& data = problem.data;
  const double least = problem.strategy.least_implied_sigma;
  Moments precision;
  for (int o = 0; o < length(outputs); ++o)
    if (!outputs[o].sigma.empty()) precision.add(std::log(data.sigmas[o] / data.spreads[o]));
  std::vector<double> sigmas(outputs.size());
  for (int o = 0; o < length(outputs) && problem.equations.has_network() && least > 0; ++o)
    if (outputs[o].sigma.empty())
      sigmas[o] = data.spreads[o] * std::clamp(std::exp(precision.mean), least, 1.0);
  return sigmas;
}

NudgedRuns::NudgedRuns(const std::vector<SampledRun>& all, const Split& originals, double nudge)
    : runs(all), split(originals) {
  const int pairs = originals.train.size() <= 2 ? 3 : 2;
  for (std::uint64_t k = 0; k < originals.train.size(); ++k) {
    const int run = originals.train[k];
    for (Sample& sample : runs[run].samples.values) sample.share = 1.0 / (1 + 2 * pairs);
    for (std::uint64_t copy = 1; copy <= 2u * pairs; ++copy) {
      Random random{k, (copy + 1) / 2};  // the two of a pair are nudged in opposite ways
      SampledRun nudged = runs[run];
      for (double& value : nudged.schedule.initial)
        value *= 1 + ((random.bits() + copy) % 2 ? nudge : -nudge);
      split.train.push_back(length(runs));
      runs.push_back(std::move(nudged));
    }
  }
}

}  // namespace hybridfit
