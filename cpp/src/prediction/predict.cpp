#include "prediction/predict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "hybridfit/errors.hpp"
#include "model/groups.hpp"
#include "simulation/faults.hpp"
#include "simulation/fixed_steps.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// Fills the prediction's columns. Different runs may be written from different threads.
class Writer {
 public:
  Writer(const Ensemble& ensemble, const std::vector<Schedule>& schedules, Prediction& prediction)
      : ensemble_(ensemble),
        data_(ensemble.data),
        layout_(table_layout(ensemble.equations)),
        schedules_(schedules),
        out_(prediction),
        notes_(schedules.size()) {
    for (const Schedule& schedule : schedules) {
      first_rows_.push_back(out_.times.size());
      out_.rows.push_back(schedule.times.size());
      out_.times.insert(out_.times.end(), schedule.times.begin(), schedule.times.end());
    }
    const Process& process = data_.process;
    const std::vector<double> empty(out_.times.size());
    int source = 0;
    for (const auto& names : {names_of(process.states), names_of(process.outputs), names_of(process.terms),
                              process.network.outputs}) {
      for (const std::string& name : names) {
        if (index_of(out_.columns, name) < 0)
          out_.columns.push_back({name, empty}), sources_.push_back(source);
        ++source;
      }
    }
    for (int o = 0; o < length(data_.bands); ++o)
      for (const char* side : {"_lo", "_hi"}) out_.columns.push_back({process.outputs[o].name + side, empty});
    for (const std::string& name : process.network.inputs) out_.network_inputs.push_back({name, empty});
    if (data_.domain.exists()) out_.in_domain.resize(empty.size());
  }

  void write(int run, const PredictedRun& whole) {
    const MemberMean& predicted = whole.all;
    const auto& mean = predicted.mean.values;
    const auto copy = [&](Column& column, int source) {
      Eigen::Map<Eigen::ArrayXd>(&column.values[first_rows_[run]], mean.rows()) = mean.col(source);
    };
    for (int c = 0; c < length(sources_); ++c) copy(out_.columns[c], sources_[c]);
    for (int i = 0; i < length(out_.network_inputs); ++i)
      copy(out_.network_inputs[i], layout_.network_inputs + i);
    write_bands(run, whole);
    write_domain(run, predicted);
    notes_[run].unusual = whole.unusual, notes_[run].outliers = whole.outliers;

    const int members = length(data_.members);
    if (predicted.members == 0) {
      notes_[run].divergence = text("Run '", schedules_[run].name, "': the simulation diverges at time ",
                                    *predicted.mean.diverged_at, ", so its later rows are empty.");
    } else if (predicted.members < members) {
      notes_[run].divergence = text("Run '", schedules_[run].name, "': ", members - predicted.members,
                                    " of the ", members, " members diverged and are left out.");
    } else if (!predicted.scaler_fault.empty()) {
      notes_[run].divergence = text("Run '", schedules_[run].name, "': some rows have no rates.");
    }
    notes_[run].divergence += predicted.scaler_fault;
  }

  void finish() {
    constexpr int most = 10;
    for (const auto& [kind, rest] : {std::pair{&Notes::divergence, "have members that diverged."},
                                     {&Notes::extrapolation, "leave the domain: see in_domain."},
                                     {&Notes::sign, "have a state that turns negative."},
                                     {&Notes::unusual, "behave like none in training."},
                                     {&Notes::outliers, "have outliers."}}) {
      int count = 0;
      for (const Notes& notes : notes_)
        if (!(notes.*kind).empty() && ++count <= most) out_.warnings.push_back(notes.*kind);
      if (count > most) out_.warnings.push_back(text(count - most, " more runs ", rest));
    }
  }

 private:
  struct Notes {
    std::string divergence, extrapolation, sign, unusual, outliers;
  };

  void write_bands(int run, const PredictedRun& predicted) {
    BandShapes bands = ensemble_.band_shapes();
    for (int o = 0; o < length(data_.bands); ++o) {
      double* low = &out_.columns[sources_.size() + 2 * o].values[first_rows_[run]];
      double* high = &out_.columns[sources_.size() + 2 * o + 1].values[first_rows_[run]];
      for (int row = 0, column = layout_.outputs + o; row < length(predicted.times); ++row)
        std::tie(low[row], high[row]) = bands.around(o, predicted.all.mean.values(row, column),
                                                     predicted.variance(row, layout_.outputs, o));
    }
  }

  void write_domain(int run, const MemberMean& predicted) {
    const auto& mean = predicted.mean.values;
    for (int row = 0; row < mean.rows(); ++row) {
      const double* values = mean.data() + static_cast<long>(row) * mean.cols();
      const std::span states(values, data_.process.states.size()),
          point(values + layout_.network_inputs, out_.network_inputs.size());
      const int stray = data_.domain.stray_state(states);
      const bool inside = stray < 0 && data_.domain.contains(point);
      if (data_.domain.exists()) out_.in_domain[first_rows_[run] + row] = inside;
      if (!inside && notes_[run].extrapolation.empty() && !std::isnan(values[0]))
        notes_[run].extrapolation =
            text("Run '", schedules_[run].name, "' leaves the domain of the training runs at time ",
                 schedules_[run].times[row], cause_of_leaving(states, point));
      for (int i = 0; i < length(states) && !data_.bands.empty() && notes_[run].sign.empty(); ++i)
        if (const StateScale& scale = data_.structure.scales[i];
            scale.guard != Guard::none && states[i] < kClearlyNegative * scale.size)
          notes_[run].sign =
              text("Run '", schedules_[run].name, "': '", data_.process.states[i].name,
                   "' is negative at time ", schedules_[run].times[row],
                   ", and never was in training. If it cannot be, set nonnegative = true; if it can, false.");
    }
  }

  std::string cause_of_leaving(std::span<const double> states, std::span<const double> point) const {
    const Domain& domain = data_.domain;
    const int state = domain.stray_state(states);
    if (state >= 0 && domain.ranges[state].is_held(states[state]))
      return text(", where '", data_.process.states[state].name,
                  "' is held at 0 on a guess. Set nonnegative to true or false to settle it.");
    if (domain.contains(point))
      return text(", where '", data_.process.states[state].name, "' (", std::setprecision(4), states[state],
                  ") is far beyond its values in training.");
    const int input = domain.farthest_input(point);
    return text(", mostly by the network input '", out_.network_inputs[input].name, "' (",
                std::setprecision(4), point[input], ").");
  }

  const Ensemble& ensemble_;
  const ModelData& data_;
  TableLayout layout_;
  const std::vector<Schedule>& schedules_;
  Prediction& out_;
  std::vector<std::size_t> first_rows_;
  std::vector<int> sources_;
  std::vector<Notes> notes_;
};

/// A new run is no surprise where each run is a group of its own.
void warn_of_new_groups(const Ensemble& ensemble, const std::vector<Schedule>& runs,
                        std::vector<std::string>& warnings) {
  std::map<std::string, std::set<std::string>> unknown;
  for (const Schedule& run : runs)
    for (const auto& [column, label] : run.groups)
      if (ensemble.has_group_spreads() && column != "run" &&
          !find_group(ensemble.central_member(), column, label))
        unknown[column].insert(label);
  for (const auto& [column, labels] : unknown) {
    std::vector<std::string> known;
    for (const GroupFit& group : ensemble.central_member().groups)
      if (group.column == column) known.push_back(group.label);
    warnings.push_back(
        text("Training never saw the ", column, " ", listed({labels.begin(), labels.end()}),
             ". It is taken as the typical one, with bands as wide as those in training differ.",
             suggestion(*labels.begin(), known)));
  }
}

}  // namespace

Prediction prediction_table(
    const Ensemble& ensemble, const std::vector<Run>& runs, const Plugins& plugins,
    const std::function<void(const std::vector<Schedule>&, const TakeRun&)>& simulate) {
  const Equations& equations = ensemble.equations;
  check_interpolators(equations, plugins);
  Prediction prediction;
  std::vector<Schedule> schedules;
  for (const Run& run : runs) {
    schedules.push_back(
        make_schedule(equations, Rows(run, equations.process.initial_time), plugins, prediction.warnings));
    check_step_count(schedules.back(), ensemble.data.dt);
  }
  warn_of_new_groups(ensemble, schedules, prediction.warnings);
  Writer writer(ensemble, schedules, prediction);
  std::vector<std::optional<Table>> failures(runs.size());
  simulate(schedules, [&](int run, PredictedRun&& predicted) {
    if (predicted.all.members == 0)
      failures[run] = Table{{}, predicted.all.mean.diverged_at, predicted.all.mean.emptied};
    writer.write(run, predicted);
  });

  for (int run = 0; run < length(runs); ++run) {
    if (!failures[run]) continue;
    check_volumes(equations, runs[run], schedules[run], *failures[run]);
    if (const auto fault = fault_on_first_row(ensemble.dynamics[0], ensemble.data.members[0], schedules[run]))
      throw DataError(*fault);
  }
  writer.finish();
  return prediction;
}

Prediction predict(const Ensemble& ensemble, const std::vector<Run>& runs, const Plugins& plugins,
                   const Stepping& stepping, int threads, const Progress& progress, Members members) {
  const auto simulate = [&](const std::vector<Schedule>& schedules, const TakeRun& take) {
    PredictionTask task{{}, [&](int run) { return schedules[run].times; }, stepping, threads, progress};
    for (const Schedule& schedule : schedules) task.runs.push_back(&schedule);
    predict_runs(ensemble, task, [&](int run, PredictedRun&& predicted) {
      if (members == Members::held_out) {
        auto& values = predicted.all.mean.values;
        for (int row = 0; row < values.rows(); ++row)
          for (int column = 0; column < values.cols(); ++column)
            values(row, column) = predicted.held_out.at(row, column);
      }
      take(run, std::move(predicted));
    });
  };
  return prediction_table(ensemble, runs, plugins, simulate);
}

Prediction Model::predict(const std::vector<Run>& runs, const Plugins& plugins, int threads,
                          const Progress& progress) const {
  return hybridfit::predict(*ensemble_, runs, plugins,
                            stepping_of(ensemble_->data.integrator, ensemble_->data.dt), threads, progress);
}

Prediction Model::predict_held_out(const std::vector<Run>& runs, const Plugins& plugins, int threads) const {
  return hybridfit::predict(*ensemble_, runs, plugins,
                            stepping_of(ensemble_->data.integrator, ensemble_->data.dt), threads, {},
                            Members::held_out);
}

}  // namespace hybridfit
