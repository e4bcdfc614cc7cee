#include "training/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

constexpr double kCoverage = 0.95;

using Pairs = std::vector<std::vector<Pair>>;

/// The member whose predictions of a batch of runs lie nearest to the others'.
int most_central(const Ensemble& ensemble, const RunSet& data) {
  std::vector<RunView> runs;
  for (int run = 0; run < std::min(kLanes, length(data.runs)); ++run)
    runs.push_back({&data.runs[run].schedule, &data.runs[run].corners});
  const int members = std::min(length(ensemble.dynamics), 16),
            first = table_layout(ensemble.equations).outputs;
  const Stepping rough{.method = ensemble.data.integrator, .tolerance = 0.01, .spare_steps = 20'000};
  std::vector<std::vector<Table>> tables;
  for (int m = 0; m < members && members > 2; ++m)
    tables.push_back(tabulate(ensemble.dynamics[m], ensemble.data.members[m], rough, runs));
  const auto distance = [&](int m) {
    double sum = 0;
    for (const std::vector<Table>& other : tables)
      for (int run = 0; run < length(runs); ++run)
        for (int o = 0; o < length(data.spreads); ++o)
          sum += std::fmin(
              (tables[m][run].values.col(first + o) - other[run].values.col(first + o)).abs().mean() /
                  data.spreads[o],
              1.0);
    return sum;
  };
  return std::ranges::min(counting(members), {}, distance);
}

/// Conformal: a quantile of each output's scores, which leans on that of all outputs where they are few.
std::vector<double> quantiles(const std::vector<std::vector<double>>& scores, const Strategy& strategy) {
  const auto of = [&](const std::vector<double>& some) {
    return quantile(some, kCoverage * (1 + 1.0 / std::max(length(some), 1)));
  };
  std::vector<double> all, found;
  for (const std::vector<double>& own : scores) all.insert(all.end(), own.begin(), own.end());
  for (const std::vector<double>& own : scores)
    found.push_back(std::lerp(of(all), of(own), length(own) / (length(own) + strategy.pooled_scores + 1e-9)));
  return found;
}

/// After plain least squares, the noise is the error on the training runs, and the whole band is widened.
void widen_whole_bands(Ensemble& ensemble, const Pairs& pairs, bool held_out, const Strategy& strategy) {
  std::vector<Band>& bands = ensemble.data.bands;
  std::vector<std::vector<double>> scores(pairs.size());
  for (int o = 0; o < length(pairs); ++o) {
    Moments squares;
    for (const Pair& pair : pairs[o]) squares.add(square(pair.miss(pair.predicted) / pair.sample->sigma));
    bands[o].noise = squares.count ? std::max(std::sqrt(squares.mean), 1e-9) : 1;
    for (const Pair& pair : pairs[o])
      if (const double error = pair.miss(held_out ? pair.held_out : pair.predicted); std::isfinite(error))
        scores[o].push_back(std::abs(error) /
                            std::sqrt(square(bands[o].noise * pair.sample->sigma) + pair.variance));
  }
  const std::vector<double> factors = quantiles(scores, strategy);
  for (int o = 0; o < length(bands); ++o) bands[o].factor = std::max(factors[o], kNormalQuantile);
}

/// Learned noise is known, so only the prediction's own variance is widened, by what each sample would need.
void widen_model_parts(Ensemble& ensemble, const Pairs& pairs, bool held_out, const Strategy& strategy) {
  std::vector<Band>& bands = ensemble.data.bands;
  BandShapes shapes = ensemble.band_shapes();
  std::vector<std::vector<double>> needs(pairs.size());
  for (int o = 0; o < length(pairs); ++o) {
    bands[o].factor = student_quantile(std::max(length(pairs[o]) - length(ensemble.parameters), 2));
    for (const Pair& pair : pairs[o]) {
      // One member lies off the ensemble's mean by the members' spread.
      const double known = shapes.noise_variance(o, pair.predicted, pair.variance) +
                           held_out * strategy.member_allowance * pair.members_variance;
      const double excess =
          square(pair.miss(held_out ? pair.held_out : pair.predicted) / bands[o].factor) - known;
      if (!pair.outlier && !pair.misled && std::isfinite(excess))
        needs[o].push_back(std::min(std::sqrt(std::max(excess, 0.0) / (pair.variance + 1e-300)),
                                    strategy.largest_model_factor));
    }
  }
  const std::vector<double> factors = quantiles(needs, strategy);
  for (int o = 0; o < length(bands) && ensemble.equations.has_network(); ++o)
    bands[o].model_factor = std::max(factors[o], held_out && ensemble.data.members[0].unseen_stretches.empty()
                                                     ? 1.0
                                                     : strategy.untested_model_factor);
}

}  // namespace

ReviewedRuns calibrate(Ensemble& ensemble, const RunSet& data, const Strategy& strategy, int threads,
                       const std::function<std::vector<double>(const Schedule&)>& further) {
  ensemble.data.bands.clear();
  for (int o = 0; o < length(data.sigmas); ++o) {
    const int state = ensemble.equations.state_of_output(o);
    const bool never_negative = std::ranges::all_of(data.runs, [&](const SampledRun& run) {
      return std::ranges::all_of(run.samples.outputs[o].values, [](double value) { return value >= 0; });
    });
    ensemble.data.bands.push_back(
        {.sigma = data.sigmas[o],
         .nonnegative =
             never_negative && (state < 0 || ensemble.data.structure.scales[state].guard != Guard::none)});
  }
  if (ensemble.central) ensemble.choose_central_member(most_central(ensemble, data));

  ReviewedRuns reviewed(ensemble, data.runs, threads, further);
  const bool held_out =
      std::ranges::any_of(reviewed.predicted, [](const PredictedRun& run) { return !run.held_out.empty(); });
  (ensemble.central ? widen_model_parts : widen_whole_bands)(
      ensemble, pair_samples(ensemble.equations, reviewed), held_out, strategy);
  return reviewed;
}

}  // namespace hybridfit
