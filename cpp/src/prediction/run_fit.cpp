#include "prediction/run_fit.hpp"

#include <algorithm>
#include <cmath>

#include "fitting/levenberg_marquardt.hpp"
#include "model/groups.hpp"
#include "observation/learned_noise.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// The noise begins this many times wider and is halved with each update, or a run that differs from the
/// typical one would look like a row of outliers.
constexpr int kHalvings = 3;
constexpr int kMostUpdates = 12;
/// In standard deviations: of an outlier, and of each sample in a streak, which is a misfit of the model
/// instead.
constexpr double kOutlierDeviations = 4, kStreakDeviations = 2.5;
constexpr int kStreak = 3;

Unknowns own_unknowns(const Ensemble& ensemble, std::span<const PredictedRun> predicted) {
  const Variation& variation = ensemble.variation;
  const Process& process = ensemble.data.process;
  std::vector<Block> blocks;
  Unknowns::Options options{.weights = false, .runs = length(predicted)};
  for (int p = 0; p < length(variation.parameters); ++p) {
    const Transform transform{true, 1, process.parameters[p].min.value_or(-kInfinity),
                              process.parameters[p].max.value_or(kInfinity)};
    const double typical = ensemble.central_member().parameters[p],
                 spread = std::hypot(variation.parameters[p], ensemble.group_spreads[p] / typical);
    if (spread > 0 && typical != 0)
      blocks.push_back({process.parameters[p].name, Quantity::parameter, p, Level::run, transform, spread});
  }
  for (int j = 0; j < length(variation.rates); ++j)
    if (const double spread =
            std::hypot(variation.rates[j], ensemble.group_spreads[length(process.parameters) + j]);
        spread > 0)
      blocks.push_back({process.network.outputs[j],
                        Quantity::rate_factor,
                        j,
                        Level::run,
                        {!ensemble.equations.exponents[j]},
                        spread});
  for (int i = 0; i < length(variation.initial); ++i) {
    const auto [estimated, logarithmic, typical, spread, only_sample] = variation.initial[i];
    const double size = logarithmic ? 1 : ensemble.data.structure.scales[i].size;
    options.initial.push_back(typical);
    if (!estimated) continue;
    Block& block = blocks.emplace_back(Block{process.states[i].name,
                                             Quantity::initial_state,
                                             i,
                                             Level::run,
                                             {logarithmic, size},
                                             std::max(spread / size, 1e-6)});
    for (const PredictedRun& run : predicted)
      block.left_out.push_back((run.initial.variances[i] == 0 && run.initial.borrowed[i] == 0) ||
                               (logarithmic && run.initial.values[i] <= 0));
  }
  return {ensemble.equations, ensemble.central_member(), blocks, options};
}

/// A run that begins far from the training runs gets a prior that reaches so far.
Vector begin_at_predictions(std::span<const PredictedRun> predicted, LevenbergMarquardt& optimiser) {
  const Unknowns& unknowns = optimiser.objective().unknowns();
  Vector values = Vector::Zero(unknowns.size());
  for (int b = 0; b < length(unknowns.blocks()); ++b) {
    const Block& block = unknowns.blocks()[b];
    for (int run = 0; run < length(predicted) && block.quantity == Quantity::initial_state; ++run) {
      const double first = predicted[run].initial.values[block.index];
      if (!block.acts_on(run) || std::isnan(first)) continue;
      const int at = unknowns.position(b, run);
      values[at] = block.transform.unknown(unknowns.base_value(block), first);
      optimiser.precisions[at] = 1 / std::max(square(block.spread), square(values[at] / 2));
    }
  }
  return values;
}

bool descend(LevenbergMarquardt& optimiser, const Vector& values, LearnedNoise noise) {
  if (!optimiser.restart(values)) return false;
  noise.widen(1 << kHalvings);
  for (int update = 0; update < kMostUpdates; ++update) {
    optimiser.weigh(noise);
    const bool gains = optimiser.iterate() && optimiser.gain() > 0.1;
    if (update < kHalvings) {
      noise.widen(0.5);
    } else if (!gains) {
      break;
    }
  }
  return optimiser.refresh();
}

RunEstimate estimate_of(const Ensemble& ensemble, const Unknowns& unknowns, const Vector& values, int run,
                        const PredictedRun& predicted) {
  const auto first_row = predicted.all.mean.values.row(0).head(ensemble.equations.state_count());
  RunEstimate estimate{
      "", {first_row.begin(), first_row.end()}, {}, std::vector<double>(ensemble.variation.rates.size(), 1)};
  for (const Estimate& parameter : ensemble.parameters) estimate.parameters.push_back(parameter.value);
  for (int b = 0; b < length(unknowns.blocks()); ++b) {
    const Block& block = unknowns.blocks()[b];
    const double factor = std::exp(values[unknowns.position(b, run)]);
    if (block.quantity == Quantity::parameter) estimate.parameters[block.index] *= factor;
    if (block.quantity == Quantity::rate_factor) estimate.rates[block.index] = factor;
    if (block.quantity == Quantity::initial_state && block.acts_on(run))
      estimate.initial[block.index] = unknowns.value(b, values, run);
  }
  return estimate;
}

/// `series` holds one output of one run, in the order of time.
void find_outliers(const Ensemble& ensemble, const LearnedNoise& noise,
                   const std::vector<const Observation*>& series, const SampledRun& run,
                   const PredictedRun& predicted, RunFit& fit) {
  const int columns = table_layout(ensemble.equations).outputs;
  std::vector<double> deviations;
  for (const Observation* each : series) {
    // Exact data has next to no noise, but a miss of 2 %, or within a sigma that the user gave, is no
    // outlier.
    const bool given = !ensemble.data.process.outputs[each->output].sigma.empty();
    const double least =
        square(0.005 * each->predicted) +
        square(given ? each->sigma / kOutlierDeviations : 0.005 * ensemble.data.bands[each->output].sigma);
    const double of_members =
        predicted.all.variance(predicted.row_at(run.samples.times[each->time]), columns + each->output);
    deviations.push_back(each->residual() / std::sqrt(std::max(noise.variance(*each) + of_members, least)));
  }
  for (int k = 0; k < length(series); ++k) {
    if (!(std::abs(deviations[k]) > kOutlierDeviations)) continue;
    int streak = 1;
    for (const int side : {-1, 1})
      for (int j = k + side; j >= 0 && j < length(series) &&
                             deviations[j] * std::copysign(1, deviations[k]) > kStreakDeviations;
           j += side)
        ++streak;
    if (streak < kStreak && length(series) >= kStreak)
      fit.outliers[static_cast<int>(series[k]->source - run.samples.values.data())] = series[k]->predicted;
  }
}

}  // namespace

std::vector<RunFit> fit_runs(const Ensemble& whole, const std::vector<SampledRun>& runs,
                             const std::vector<PredictedRun>& predicted, int threads) {
  const LearnedNoise noise(whole.data.process, whole.variation);
  const int outputs = length(whole.output_names);
  std::vector<const Schedule*> schedules;
  for (const SampledRun& run : runs) schedules.push_back(&run.schedule);
  GroupEnsembles groups(whole);
  const std::vector<std::vector<int>> batches = groups.batches(schedules, counting(length(runs)), kLanes);
  std::vector<RunFit> fits(runs.size());
  const auto fit_batch = [&](long batch, Team& team) {
    const int count = length(batches[batch]);
    std::vector<SampledRun> own;
    std::vector<PredictedRun> predictions;
    for (const int run : batches[batch]) own.push_back(runs[run]), predictions.push_back(predicted[run]);
    const auto of_group = groups.of(own[0].schedule.groups);
    const Ensemble& ensemble = *of_group;
    const Unknowns unknowns = own_unknowns(ensemble, predictions);
    const Accuracy accuracy{{.method = ensemble.data.integrator, .tolerance = 1e-3, .spare_steps = 20'000},
                            false};
    Objective objective(*ensemble.central, unknowns, own, {counting(count), {}}, accuracy, &team);
    Random random{};
    LevenbergMarquardt optimiser(objective, true, random);
    const bool finite = descend(optimiser, begin_at_predictions(predictions, optimiser), noise);

    std::vector<std::vector<const Observation*>> series(count * outputs);
    for (const Observation& each : objective.observations())
      if (each.measured && finite) series[each.run * outputs + each.output].push_back(&each);
    for (int run = 0; run < count; ++run) {
      RunFit& fit = fits[batches[batch][run]];
      fit.estimate = estimate_of(ensemble, unknowns, optimiser.values(), run, predictions[run]);
      fit.estimate.run = own[run].schedule.name;
      for (int o = 0; o < outputs; ++o)
        find_outliers(ensemble, noise, series[run * outputs + o], own[run], predictions[run], fit);
    }
  };
  if (!runs.empty()) parallel_for(length(batches), batches.size() > 1 ? threads : 1, fit_batch, {});
  return fits;
}

}  // namespace hybridfit
