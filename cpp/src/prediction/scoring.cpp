#include "prediction/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "prediction/mean_curve.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

enum class Role { training, validation, test };

/// Sums of squared misses: the model's, and the mean curve's.
struct Misses {
  double count = 0, model = 0, curve = 0;

  void add(double of_model, double of_curve) {
    ++count, model += square(of_model), curve += square(of_curve);
  }
  double rmse() const { return std::isfinite(model) ? std::sqrt(model / count) : kMissing; }
  double skill() const { return curve > 0 && std::isfinite(model) ? 1 - model / curve : kMissing; }
};

class Scorer {
 public:
  Scorer(const Ensemble& ensemble, const RunSet& data)
      : ensemble_(ensemble), data_(data), bands_(ensemble.data.process, ensemble.data.bands) {
    for (int o = 0; o < length(ensemble.output_names); ++o) curves_.emplace_back(data.runs, o);
  }

  std::vector<Comparison> compare(Role role, const std::vector<PredictedRun>& predicted) {
    const std::vector<SampledRun>& runs = role == Role::test ? data_.test_runs : data_.runs;
    std::vector<std::vector<Pair>> pairs = pair_samples(ensemble_.equations, runs, predicted);
    std::vector<Comparison> comparisons;
    for (int o = 0; o < length(pairs); ++o) {
      // As in a prediction, a member that runs away has no say.
      std::erase_if(pairs[o], [&](const Pair& pair) {
        const bool on_first_row = pair.sample->time == 0 && (ensemble_.equations.state_count() > 0 ||
                                                             runs[pair.run].schedule.times.size() > 1);
        return on_first_row || (role == Role::validation && predicted[pair.run].held_out.members == 0);
      });
      comparisons.push_back(compare_output(role, o, runs, pairs[o]));
    }
    const bool any_sample =
        std::ranges::any_of(pairs, [](const auto& of_output) { return !of_output.empty(); });
    return any_sample || (role == Role::test && !runs.empty()) ? comparisons : std::vector<Comparison>{};
  }

 private:
  Comparison compare_output(Role role, int output, const std::vector<SampledRun>& runs,
                            const std::vector<Pair>& pairs) {
    Comparison found{ensemble_.output_names[output], {}, {}, {}, {}, {}, {}, {}};
    Misses all, ends;
    Moments samples;
    double inside = 0;
    for (auto pair = pairs.begin(); pair != pairs.end(); ++pair) {
      const SampledRun& run = runs[pair->run];
      const double predicted = role == Role::validation ? pair->held_out : pair->predicted;
      const auto [low, high] = bands_.around(output, predicted, pair->variance);
      const double miss = pair->miss(predicted);
      const double curve_miss = pair->miss(
          curves_[output].at(pair->time - run.schedule.times[0], role == Role::test ? -1 : pair->run));
      all.add(miss, curve_miss);
      if (pair + 1 == pairs.end() || pair[1].run != pair->run) ends.add(miss, curve_miss);
      // What is known of a censored sample is the value nearest to the prediction that it may have.
      const double measured = miss == 0 ? predicted : pair->sample->value;
      samples.add(measured);
      inside += low <= measured && measured <= high;
      found.runs.push_back(run.source), found.times.push_back(pair->time), found.measured.push_back(measured);
      found.predicted.push_back(predicted), found.low.push_back(low), found.high.push_back(high);
    }
    const double r2 =
        samples.squares > 0 && std::isfinite(all.model) ? 1 - all.model / samples.squares : kMissing;
    found.score = {length(pairs), all.rmse(), r2, all.skill(), ends.rmse(), ends.skill(), inside / all.count};
    return found;
  }

  const Ensemble& ensemble_;
  const RunSet& data_;
  BandShapes bands_;
  std::vector<MeanCurve> curves_;
};

}  // namespace

std::vector<PredictedRun> predict_samples(
    const Ensemble& ensemble, const std::vector<SampledRun>& runs, int threads,
    const std::function<std::vector<double>(const Schedule&)>& further) {
  const auto times = [&](int run) {
    std::vector<double> all = further ? further(runs[run].schedule) : std::vector<double>{};
    all.insert(all.end(), runs[run].samples.times.begin(), runs[run].samples.times.end());
    std::ranges::sort(all);
    return all;
  };
  PredictionTask task{{}, times, stepping_of(ensemble.data.integrator, ensemble.data.dt), threads};
  task.stepping.spare_steps = Stepping().spare_steps;
  for (const SampledRun& run : runs) task.runs.push_back(&run.schedule);
  std::vector<PredictedRun> predicted(runs.size());
  predict_runs(ensemble, task, [&](int run, PredictedRun&& found) { predicted[run] = std::move(found); });
  return predicted;
}

std::vector<std::vector<Pair>> pair_samples(const Equations& equations, const std::vector<SampledRun>& runs,
                                            const std::vector<PredictedRun>& predicted) {
  const int first = table_layout(equations).outputs;
  std::vector<std::vector<Pair>> pairs(equations.process.outputs.size());
  for (int run = 0; run < length(runs); ++run) {
    const auto& [times, all, held_out] = predicted[run];
    for (const Sample& sample : runs[run].samples.values) {
      if (!sample.measured || sample.initial_state >= 0) continue;
      const double time = runs[run].samples.times[sample.time];
      const int row = static_cast<int>(std::ranges::lower_bound(times, time) - times.begin()),
                column = first + sample.output;
      pairs[sample.output].push_back({run, &sample, time, all.mean.values(row, column),
                                      all.variance(row, column),
                                      held_out.members ? held_out.mean.values(row, column) : kMissing});
    }
  }
  return pairs;
}

Assessment assess(const Ensemble& ensemble, const RunSet& data, const std::vector<PredictedRun>& predicted,
                  int threads) {
  Scorer scorer(ensemble, data);
  return {scorer.compare(Role::training, predicted), scorer.compare(Role::validation, predicted),
          scorer.compare(Role::test, predict_samples(ensemble, data.test_runs, threads))};
}

Assessment Model::assess(const std::vector<Run>& runs, const Plugins& plugins, int threads) const {
  std::vector<std::string> unread;
  const RunSet data(ensemble_->equations, runs, plugins, unread);
  return hybridfit::assess(*ensemble_, data, predict_samples(*ensemble_, data.runs, threads), threads);
}

}  // namespace hybridfit
