#include "prediction/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "prediction/mean_curve.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

enum class Role { training, validation, test };

/// Sums of squared misses: the model's, and the mean curve's.
struct Misses {
  double model = 0, curve = 0;
  Moments samples;

  void add(double measured, double of_model, double of_curve) {
    samples.add(measured), model += square(of_model), curve += square(of_curve);
  }
  double rmse() const {
    return std::isfinite(model) ? std::sqrt(model / static_cast<double>(samples.count)) : kMissing;
  }
  double gain_over(double squares) const {
    return squares > 0 && std::isfinite(model) ? 1 - model / squares : kMissing;
  }
};

/// Without the outliers, which would make the mean curve easy to beat.
MeanCurve mean_curve_of(const ReviewedRuns& training, const std::vector<int>& chosen, int output) {
  std::vector<Series> runs;
  for (const int run : chosen) {
    const Samples& samples = training.runs[run].samples;
    std::set<double> spoilt;
    for (int k = 0; k < length(samples.values); ++k)
      if (samples.values[k].output == output && training.is_outlier(run, k))
        spoilt.insert(samples.times[samples.values[k].time]);
    const auto& [times, values] = samples.outputs[output];
    Series& series = runs.emplace_back();
    for (int k = 0; k < length(times); ++k)
      if (!spoilt.contains(times[k])) series.add(times[k] - samples.times[0], values[k]);
  }
  return MeanCurve(std::move(runs));
}

/// What a run is compared with: the other runs of its group, or where it has none, all other runs.
class MeanCurves {
 public:
  MeanCurves(const ReviewedRuns& training, int outputs) {
    for (int run = 0; run < length(training.runs); ++run) {
      groups_[{}].runs.push_back(run);
      if (const Labels labels = labels_of(training.runs[run]); !labels.empty())
        groups_[labels].runs.push_back(run);
    }
    for (auto& [labels, group] : groups_)
      for (int o = 0; o < outputs; ++o) group.curves.push_back(mean_curve_of(training, group.runs, o));
  }

  /// `index` is that of a training run, or -1.
  double at(const SampledRun& run, int index, int output, double time) const {
    for (const Labels& labels : {labels_of(run), Labels()}) {
      const auto group = groups_.find(labels);
      if (group == groups_.end()) continue;
      const std::vector<int>& runs = group->second.runs;
      const int own = index < 0 ? -1 : static_cast<int>(std::ranges::lower_bound(runs, index) - runs.begin());
      if (const double value = group->second.curves[output].at(time - run.schedule.times[0], own);
          !std::isnan(value))
        return value;
    }
    return kMissing;
  }

 private:
  struct OfGroup {
    std::vector<int> runs;
    std::vector<MeanCurve> curves;
  };

  static Labels labels_of(const SampledRun& run) {
    Labels labels = run.schedule.groups;
    labels.erase("run");
    return labels;
  }

  std::map<Labels, OfGroup> groups_;
};

class Scorer {
 public:
  Scorer(const Ensemble& ensemble, const ReviewedRuns& training)
      : ensemble_(ensemble),
        bands_(ensemble.band_shapes()),
        curves_(training, length(ensemble.output_names)) {}

  std::vector<Comparison> compare(Role role, const ReviewedRuns& reviewed) {
    std::vector<std::vector<Pair>> pairs = pair_samples(ensemble_.equations, reviewed);
    std::vector<Comparison> comparisons;
    for (int o = 0; o < length(pairs); ++o) {
      // As in a prediction, a member that runs away has no say.
      std::erase_if(pairs[o], [&](const Pair& pair) {
        const bool has_course =
            ensemble_.equations.state_count() > 0 || reviewed.runs[pair.run].schedule.times.size() > 1;
        return (pair.sample->time == 0 && has_course) ||
               (role == Role::validation &&
                !reviewed.predicted[pair.run].held_out.has(reviewed.predicted[pair.run].row_at(pair.time)));
      });
      comparisons.push_back(compare_output(role, o, reviewed.runs, pairs[o]));
    }
    const bool any_sample =
        std::ranges::any_of(pairs, [](const auto& of_output) { return !of_output.empty(); });
    return any_sample || (role == Role::test && !reviewed.runs.empty()) ? comparisons
                                                                        : std::vector<Comparison>{};
  }

 private:
  Comparison compare_output(Role role, int output, const std::vector<SampledRun>& runs,
                            const std::vector<Pair>& pairs) {
    Comparison found{ensemble_.output_names[output], {}, {}, {}, {}, {}, {}, {}, {}};
    Misses all, clean, ends;
    double inside = 0;
    for (auto pair = pairs.begin(); pair != pairs.end(); ++pair) {
      const SampledRun& run = runs[pair->run];
      const double predicted = role == Role::validation ? pair->held_out : pair->predicted;
      const auto [low, high] = bands_.around(output, predicted, pair->variance);
      const double miss = pair->miss(predicted);
      const double curve_miss =
          pair->miss(curves_.at(run, role == Role::test ? -1 : pair->run, output, pair->time));
      // What is known of a censored sample is the value nearest to the prediction that it may have.
      const double measured = miss == 0 ? predicted : pair->sample->value;
      all.add(measured, miss, curve_miss);
      if (pair->outlier) {
        found.outliers.push_back(length(found.times));
      } else if (!pair->misled) {
        clean.add(measured, miss, curve_miss);
        if (pair + 1 == pairs.end() || pair[1].run != pair->run) ends.add(measured, miss, curve_miss);
        inside += low <= measured && measured <= high;
      }
      found.runs.push_back(run.source), found.times.push_back(pair->time), found.measured.push_back(measured);
      found.predicted.push_back(predicted), found.low.push_back(low), found.high.push_back(high);
    }
    found.score = {length(pairs),
                   all.rmse(),
                   all.gain_over(all.samples.squares),
                   length(found.outliers),
                   clean.rmse(),
                   clean.gain_over(clean.samples.squares),
                   clean.gain_over(clean.curve),
                   ends.rmse(),
                   ends.gain_over(ends.curve),
                   inside / static_cast<double>(clean.samples.count)};
    return found;
  }

  const Ensemble& ensemble_;
  BandShapes bands_;
  MeanCurves curves_;
};

void add_run_fits(const Ensemble& ensemble, const ReviewedRuns& reviewed, Assessment& assessment) {
  for (int run = 0; run < length(reviewed.fits); ++run) {
    const RunFit& fit = reviewed.fits[run];
    const Samples& samples = reviewed.runs[run].samples;
    assessment.runs.push_back(fit.estimate);
    for (const auto& [index, expected] : fit.outliers) {
      const Sample& sample = samples.values[index];
      assessment.outliers.push_back({fit.estimate.run, ensemble.output_names[sample.output],
                                     samples.times[sample.time], sample.value, expected});
    }
  }
}

}  // namespace

ReviewedRuns::ReviewedRuns(const Ensemble& ensemble, const std::vector<SampledRun>& given, int threads,
                           const std::function<std::vector<double>(const Schedule&)>& further)
    : runs(given), predicted(given.size()) {
  if (runs.empty()) return;
  const auto times = [&](int run) {
    std::vector<double> all = further ? further(runs[run].schedule) : std::vector<double>{};
    all.insert(all.end(), runs[run].samples.times.begin(), runs[run].samples.times.end());
    std::ranges::sort(all);
    return all;
  };
  PredictionTask task{{}, times, stepping_of(ensemble.data.integrator, ensemble.data.dt), threads};
  task.stepping.spare_steps = Stepping().spare_steps;
  for (const SampledRun& run : runs) task.runs.push_back(&run.schedule);
  predict_runs(ensemble, task, [&](int run, PredictedRun&& found) { predicted[run] = std::move(found); });
  if (ensemble.central) fits = fit_runs(ensemble, runs, predicted, threads);
}

std::vector<std::vector<Pair>> pair_samples(const Equations& equations, const ReviewedRuns& reviewed) {
  const int first = table_layout(equations).outputs;
  std::vector<std::vector<Pair>> pairs(equations.process.outputs.size());
  for (int run = 0; run < length(reviewed.runs); ++run) {
    const PredictedRun& predicted = reviewed.predicted[run];
    const Samples& samples = reviewed.runs[run].samples;
    const bool misled = std::ranges::any_of(counting(length(samples.values)), [&](int k) {
      const int state = samples.values[k].initial_state;
      return state >= 0 && reviewed.is_outlier(run, k) && predicted.initial.borrowed[state] < 0.5 &&
             reviewed.runs.size() > 1;
    });
    for (int k = 0; k < length(samples.values); ++k) {
      const Sample& sample = samples.values[k];
      if (!sample.measured || sample.initial_state >= 0) continue;
      const int row = predicted.row_at(samples.times[sample.time]), column = first + sample.output;
      pairs[sample.output].push_back(
          {run, &sample, reviewed.is_outlier(run, k), misled, samples.times[sample.time],
           predicted.all.mean.values(row, column), predicted.held_out.at(row, column),
           predicted.variance(row, first, sample.output), predicted.all.variance(row, column)});
    }
  }
  return pairs;
}

Assessment assess(const Ensemble& ensemble, const ReviewedRuns& training, const ReviewedRuns& test) {
  Scorer scorer(ensemble, training);
  Assessment assessment{scorer.compare(Role::training, training), scorer.compare(Role::validation, training),
                        scorer.compare(Role::test, test)};
  for (const ReviewedRuns* reviewed : {&training, &test}) add_run_fits(ensemble, *reviewed, assessment);
  return assessment;
}

Assessment Model::assess(const std::vector<Run>& runs, const Plugins& plugins, int threads) const {
  std::vector<std::string> unread;
  std::vector<double> sigmas;
  for (const Band& band : ensemble_->data.bands) sigmas.push_back(band.sigma);
  const RunSet data(ensemble_->equations, runs, plugins, unread, ErrorEvaluation::original, sigmas);
  return hybridfit::assess(*ensemble_, {*ensemble_, data.runs, threads},
                           {*ensemble_, data.test_runs, threads});
}

}  // namespace hybridfit
