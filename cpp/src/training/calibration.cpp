#include "training/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

constexpr double kCoverage = 0.95, kNormalQuantile = 1.96;
constexpr int kFewRuns = 5;

/// The sampled times, and up to about 50 others, so that the domain also covers what lies between samples.
std::vector<double> times_to_review(const SampledRun& run) {
  std::vector<double> times = run.samples.times;
  const std::vector<double>& rows = run.schedule.times;
  for (std::size_t row = 0; row < rows.size(); row += rows.size() / 64 + 1) times.push_back(rows[row]);
  std::ranges::sort(times);
  return times;
}

}  // namespace

Review::Review(const Ensemble& ensemble, const TrainingData& data)
    : ensemble_(ensemble),
      data_(data),
      columns_(table_layout(ensemble.equations)),
      consensus_(data.runs.size()),
      misses_(data.sigmas.size()) {
  const ModelData& model = ensemble.data;
  for (const SampledRun& run : data.runs)
    runs_.push_back({&run.schedule, grid_through_all_rows(run.schedule, times_to_review(run))});
  Stepping stepping = stepping_of(model.integrator, model.dt);
  stepping.spare_steps = Stepping().spare_steps;

  std::vector<MemberMean> unseen(runs_.size());
  const auto review_block = [&](long block, Team& team) {
    const int first = static_cast<int>(block) * kLanes;
    const auto runs = std::span(runs_).subspan(first, std::min(kLanes, length(runs_) - first));
    tabulate_members(ensemble, stepping, runs, team, [&](int member, int run, const Table& table) {
      consensus_[first + run].add(table);
      if (std::ranges::count(model.members[member].unseen_runs, runs[run].schedule->name))
        unseen[first + run].add(table);
    });
  };
  parallel_for((length(runs_) + kLanes - 1) / kLanes, 1, review_block, {});
  for (int run = 0; run < length(runs_); ++run) add_misses(run, unseen[run]);
  // The sharp corner of fading is not the user's doing, and step control takes care of it.
  const Dynamics unfaded(ensemble.equations, without_fading(ensemble.equations, model.structure),
                         model.members[0]);
  dt_advice_ = advice_on_dt(unfaded, model.members[0], stepping, runs_, nullptr);
}

void Review::add_misses(int run, const MemberMean& unseen) {
  const MemberMean& all = consensus_[run];
  if (all.members == 0) return;
  unseen_runs_ += unseen.members > 0;
  std::vector<double> times;
  for (const Stop& stop : runs_[run].grid)
    if (stop.report) times.push_back(stop.time);
  const Samples& samples = data_.runs[run].samples;
  for (const Sample& sample : samples.values) {
    const int row =
        static_cast<int>(std::ranges::lower_bound(times, samples.times[sample.time]) - times.begin());
    const int column = columns_.outputs + sample.output;
    if (sample.measured && std::isfinite(all.mean.values(row, column)))
      misses_[sample.output].push_back(
          {sample.sigma, all.mean.values(row, column) - sample.value,
           unseen.members ? unseen.mean.values(row, column) - sample.value : kMissing,
           all.variance(row, column)});
  }
}

// Conformal: the factor is the quantile of the errors on unseen runs, each measured against its own band.
std::vector<Band> Review::bands() const {
  const bool held_out = unseen_runs_ > 0;
  std::vector<Band> bands;
  std::vector<std::vector<double>> scores(misses_.size());
  std::vector<double> all_scores;
  for (int o = 0; o < length(misses_); ++o) {
    Moments squares;
    for (const Miss& miss : misses_[o]) squares.add(square(miss.seen / miss.sigma));
    Band& band = bands.emplace_back(
        Band{data_.sigmas[o], squares.count ? std::max(std::sqrt(squares.mean), 1e-9) : 1, 1});
    for (const Miss& miss : misses_[o])
      if (const double error = held_out ? miss.unseen : miss.seen; std::isfinite(error))
        scores[o].push_back(std::abs(error) / band.half_width(miss.sigma, miss.variance));
    all_scores.insert(all_scores.end(), scores[o].begin(), scores[o].end());
  }
  // An unseen run is scored on one or two members, whose errors are larger than those of many taken together.
  const double averaging = held_out ? std::min((length(ensemble_.data.members) - 1) / 8.0, 1.0) : 0;
  const double coverage = kCoverage - 0.05 * averaging;
  const auto factor = [&](const std::vector<double>& of) {
    return quantile(of, coverage * (1 + 1.0 / std::max(length(of), 1)));
  };
  for (int o = 0; o < length(bands); ++o) {
    // A quantile of few scores is noisy, so it leans on that of all outputs.
    const double own = length(scores[o]) / (length(scores[o]) + 100.0);
    bands[o].factor = std::max(std::lerp(factor(all_scores), factor(scores[o]), own), kNormalQuantile);
  }
  return bands;
}

std::vector<Points> Review::network_inputs() const {
  std::vector<Points> runs;
  for (const MemberMean& consensus : consensus_) {
    Points& points = runs.emplace_back();
    const auto inputs = consensus.mean.values.rightCols(columns_.size - columns_.network_inputs);
    for (const auto& row : inputs.rowwise())
      if (row.allFinite()) points.emplace_back(row.begin(), row.end());
  }
  return runs;
}

std::vector<double> Review::typical_states() const {
  std::vector<double> states;
  for (int i = 0; i < columns_.outputs; ++i) {
    Moments starts;
    for (const MemberMean& consensus : consensus_) starts.add(consensus.mean.values(0, i));
    states.push_back(starts.mean);
  }
  return states;
}

std::vector<std::string> Review::warnings() const {
  const Process& process = ensemble_.data.process;
  std::vector<std::string> warnings, unfitted, unpredicted, diverged, undetermined;
  for (int o = 0; o < length(misses_); ++o) {
    Moments seen, unseen;
    for (const Miss& miss : misses_[o]) seen.add(square(miss.seen)), unseen.add(square(miss.unseen));
    const double of_the_mean = 0.9 * square(data_.spreads[o]);
    if (seen.mean >= of_the_mean) {
      unfitted.push_back(process.outputs[o].name);
    } else if (unseen.mean >= of_the_mean) {
      unpredicted.push_back(process.outputs[o].name);
    }
  }
  for (int run = 0; run < length(runs_); ++run)
    if (consensus_[run].members < length(ensemble_.data.members))
      diverged.push_back(runs_[run].schedule->name);
  for (const Estimate& estimate : ensemble_.parameters)
    if (std::isnan(estimate.standard_error)) undetermined.push_back(estimate.name);

  if (!unfitted.empty())
    warnings.push_back(text("The fit of ", listed(unfitted),
                            " is no better than the mean of the samples. Check the equations, their signs "
                            "and units, and the network's inputs."));
  if (!unpredicted.empty())
    warnings.push_back(
        text("On validation runs, the prediction of ", listed(unpredicted),
             " is no better than the mean of the samples. More runs, or fewer network inputs, may help."));
  if (!diverged.empty())
    warnings.push_back(text("Members of the model diverge on the training runs ", listed(diverged), "."));
  if (!undetermined.empty())
    warnings.push_back(text("The data does not determine the parameters ", listed(undetermined),
                            ": other values fit as well."));
  if (ensemble_.equations.has_network() ? unseen_runs_ < kFewRuns : length(runs_) < 2)
    warnings.push_back(text("There are too few runs to calibrate the bands (", unseen_runs_,
                            " held out of training), so they may be too narrow."));
  if (dt_advice_)
    warnings.push_back(dt_advice_->message + " This model takes shorter steps where it needs them.");
  return warnings;
}

}  // namespace hybridfit
