// A prediction that uses all samples of a run. A first pass filters them. A second one simulates the run
// again, from what hindsight makes of some points of the first, so that its rows obey the equations.
#include <atomic>
#include <iomanip>

#include "hybridfit/errors.hpp"
#include "model/first_samples.hpp"
#include "model/groups.hpp"
#include "prediction/predict.hpp"
#include "prediction/run_filter.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// The second pass starts anew at up to so many of the sampled times, which hold at most so many numbers.
constexpr long kMostMilestones = 500, kMostKeptNumbers = 1 << 23;

struct SampledTime {
  double time;
  std::vector<LiveSample> samples{};
};

/// All but those that the run's initial values come from.
std::vector<SampledTime> later_samples(const Equations& equations, const Run& run, const Schedule& schedule) {
  const Samples samples = read_samples(equations, Rows(run, equations.process.initial_time), schedule, false);
  std::vector<bool> starts(equations.process.outputs.size());
  for (int i = 0; i < equations.state_count(); ++i)
    if (starts_from_sample(equations, schedule, i)) starts[equations.measuring_outputs[i]] = true;
  std::vector<SampledTime> found;
  for (const Sample& sample : samples.values) {
    if (sample.time == 0 && starts[sample.output]) continue;
    const double time = samples.times[sample.time];
    if (found.empty() || found.back().time != time) found.push_back({time});
    found.back().samples.push_back({sample.output, sample.value, sample.censored, sample.sigma});
  }
  return found;
}

class RunForecast {
 public:
  RunForecast(const Ensemble& ensemble, const Schedule& schedule, std::vector<SampledTime>& sampled,
              const Team& team)
      : ensemble_(ensemble), schedule_(schedule), sampled_(sampled), team_(team), filter_(ensemble) {
    const Schedule* const runs[] = {&schedule};
    run_.initial = std::move(infer_initial_values(ensemble, runs)[0]);
  }

  PredictedRun forecast() && {
    filter_samples();
    name_outliers();
    say_if_unusual();
    for (int k = length(milestones_) - 2; k >= 0; --k) {
      milestones_[k].hindsight.extend(milestones_[k + 1].hindsight);
      milestones_[k].hindsight.revise(milestones_[k].knowledge.belief);
    }
    write_rows();
    return std::move(run_);
  }

 private:
  struct Milestone {
    double time;
    RunKnowledge knowledge;
    Hindsight hindsight;  ///< up to the next milestone
  };

  void begin(const std::vector<double>& reports) {
    grid_ = grid_through_all_rows(schedule_, reports);
    filter_.begin({&schedule_, &grid_, run_.initial.values.data()}, &run_.initial);
    filter_.calibrate();
  }

  /// To the next reported stop, unless that is the start. False once every member has diverged.
  bool reach(double time) {
    team_.check();
    if (time > schedule_.times[0]) filter_.for_each_solver([](Solver& solver) { solver.advance(); });
    filter_.drop_runaways();
    return filter_.members.leader() >= 0;
  }

  void filter_samples() {
    std::vector<double> times;
    for (const SampledTime& each : sampled_) times.push_back(each.time);
    begin(times);
    const int size = coordinate_count(ensemble_.equations), count = length(sampled_);
    const long most = std::clamp(kMostKeptNumbers / (4L * size * size + 1), 4L, kMostMilestones);
    const auto mark = [&](double time) {
      milestones_.push_back({time, filter_.knowledge(), Hindsight(size)});
    };
    mark(schedule_.times[0]);
    for (int k = 0; k < count && reach(times[k]); ++k) {
      filter_.observe(times[k], sampled_[k].samples, &milestones_.back().hindsight);
      if ((k + 1) * most / count > k * most / count) mark(times[k]);
    }
  }

  void write_rows() {
    begin(run_.times = schedule_.times);
    const TableLayout layout = table_layout(ensemble_.equations);
    const int rows = length(run_.times), outputs = layout.terms - layout.outputs;
    MemberSolvers& members = filter_.members;
    MemberMean& all = run_.all;
    all.mean.values.setConstant(rows, layout.size, kMissing);
    all.squares.setZero(rows, layout.size);
    run_.run_variance.setZero(rows, outputs);
    auto milestone = milestones_.begin();
    for (int row = 0; row < rows && reach(run_.times[row]); ++row) {
      for (; milestone != milestones_.end() && milestone->time <= run_.times[row]; ++milestone)
        filter_.adopt(milestone->knowledge);
      members.survey();
      all.mean.values.row(row) = members.mean.transpose();
      all.squares.row(row) = members.variance.transpose();
      run_.run_variance.row(row) = filter_.run_variances().tail(outputs).transpose();
    }
    all.members = members.leader() < 0 ? 0 : members.left;
    all.squares *= all.members - 1;
    if (all.members == 0)
      all.mean.diverged_at = members.solvers[0].time(0), all.mean.emptied = members.solvers[0].emptied(0);
  }

  void name_outliers() {
    std::vector<std::string> found;
    std::vector<bool> departs(ensemble_.output_names.size());
    for (auto each = sampled_.rbegin(); each != sampled_.rend(); ++each) {
      for (const LiveSample& sample : each->samples) {
        if (sample.outlier && !departs[sample.output])
          found.push_back(text("'", ensemble_.output_names[sample.output], "' at time ", each->time, " is ",
                               sample.value, " for about ", roughly(sample.expected)));
        departs[sample.output] = sample.departs || (sample.outlier && departs[sample.output]);
      }
    }
    if (found.empty()) return;
    std::string some = found.back();
    for (int k = 1; k < std::min(length(found), 3); ++k) some += "; " + found.rbegin()[k];
    run_.outliers =
        text("Run '", schedule_.name, "': the forecast leaves out ", found.size(),
             found.size() == 1 ? " outlier: " : " outliers: ", some, found.size() > 3 ? "; and more." : ".");
  }

  std::string cause() const {
    for (const SampledTime& each : sampled_)
      for (const LiveSample& sample : each.samples)
        if (sample.departs)
          return text("by time ", each.time, ", '", ensemble_.output_names[sample.output], "' keeps lying ",
                      sample.value > sample.expected ? "above" : "below", " what was expected");
    const Process& process = ensemble_.data.process;
    const int k = filter_.strange_coefficient(), rate = k - length(process.parameters);
    const double own = own_coefficient(ensemble_.equations, ensemble_.central_member(), k),
                 change = filter_.changes()[k];
    return text("its '", rate < 0 ? process.parameters[k].name : process.network.outputs[rate], "' is ",
                own == 0 ? roughly(std::abs(change)) : roughly(100 * std::abs(change / own)) + " %",
                change * (own < 0 ? -1 : 1) > 0 ? " larger" : " smaller", " than usual");
  }

  void say_if_unusual() {
    if (filter_.unusual())
      run_.unusual = text("Run '", schedule_.name, "' behaves like none in training: ", cause(),
                          ". The forecast follows its samples, but trust it less.");
  }

  const Ensemble& ensemble_;
  const Schedule& schedule_;
  std::vector<SampledTime>& sampled_;
  const Team& team_;
  RunFilter filter_;
  Grid grid_;
  std::vector<Milestone> milestones_;
  PredictedRun run_;
};

}  // namespace

Prediction Model::forecast(const std::vector<Run>& runs, const Plugins& plugins, int threads,
                           const Progress& progress) const {
  const Ensemble& ensemble = *ensemble_;
  if (ensemble.data.bands.empty()) throw ModelError("This model was never trained, so it cannot forecast.");
  return prediction_table(
      ensemble, runs, plugins, [&](const std::vector<Schedule>& schedules, const TakeRun& take) {
        std::vector<std::vector<SampledTime>> sampled;
        std::vector<int> running, fresh;
        PredictionTask task{{},
                            [&](int k) { return schedules[fresh[k]].times; },
                            stepping_of(ensemble.data.integrator, ensemble.data.dt),
                            threads,
                            progress};
        for (int run = 0; run < length(runs); ++run) {
          sampled.push_back(later_samples(ensemble.equations, runs[run], schedules[run]));
          (sampled[run].empty() ? fresh : running).push_back(run);
          if (sampled[run].empty()) task.runs.push_back(&schedules[run]);
        }
        if (!fresh.empty())
          predict_runs(ensemble, task,
                       [&](int k, PredictedRun&& predicted) { take(fresh[k], std::move(predicted)); });

        GroupEnsembles groups(ensemble);
        std::ranges::stable_sort(running,
                                 [&](int a, int b) { return schedules[a].groups < schedules[b].groups; });
        std::atomic<long> done = length(fresh);
        const auto forecast_run = [&](long k, Team& team) {
          const int run = running[k];
          take(run,
               RunForecast(*groups.of(schedules[run].groups), schedules[run], sampled[run], team).forecast());
          ++done;
        };
        if (!running.empty())
          parallel_for(length(running), running.size() == 1 && threads >= 0 ? 1 : threads, forecast_run, [&] {
            if (progress) progress(done);
          });
      });
}

}  // namespace hybridfit
