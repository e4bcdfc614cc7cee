#include "prediction/predict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "data/samples.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Fills the prediction's columns. Different runs may be written from different threads.
class Writer {
 public:
  Writer(const Ensemble& ensemble, const std::vector<Schedule>& schedules, Prediction& prediction)
      : data_(ensemble.data),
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

  void write(int run, const MemberMean& consensus) {
    const auto& mean = consensus.mean.values;
    const auto copy = [&](Column& column, int source) {
      Eigen::Map<Eigen::ArrayXd>(&column.values[first_rows_[run]], mean.rows()) = mean.col(source);
    };
    for (int c = 0; c < length(sources_); ++c) copy(out_.columns[c], sources_[c]);
    for (int i = 0; i < length(out_.network_inputs); ++i)
      copy(out_.network_inputs[i], layout_.network_inputs + i);
    for (int o = 0; o < length(data_.bands); ++o) write_band(run, o, consensus);
    if (data_.domain.exists()) write_domain(run, consensus);

    const int members = length(data_.members);
    if (consensus.members == 0) {
      notes_[run].divergence = text("Run '", schedules_[run].name, "': the simulation diverges at time ",
                                    *consensus.mean.diverged_at, ", so its later rows are empty.");
    } else if (consensus.members < members) {
      notes_[run].divergence = text("Run '", schedules_[run].name, "': ", members - consensus.members,
                                    " of the ", members, " members diverged and are left out.");
    }
  }

  void finish() {
    for (const auto kind : {&Notes::divergence, &Notes::extrapolation}) {
      constexpr int most = 10;
      int count = 0;
      for (const Notes& notes : notes_)
        if (!(notes.*kind).empty() && ++count <= most) out_.warnings.push_back(notes.*kind);
      if (count > most)
        out_.warnings.push_back(text(
            count - most, " more runs ",
            kind == &Notes::divergence ? "have members that diverged." : "leave the domain: see in_domain."));
    }
  }

 private:
  struct Notes {
    std::string divergence, extrapolation;
  };

  void write_band(int run, int o, const MemberMean& consensus) {
    const Band& band = data_.bands[o];
    const Output& output = data_.process.outputs[o];
    std::optional<Sigma> sigma;
    if (!output.sigma.empty() && !sigma.emplace(data_.process, output).columns().empty()) sigma.reset();
    double* low = &out_.columns[sources_.size() + 2 * o].values[first_rows_[run]];
    double* high = &out_.columns[sources_.size() + 2 * o + 1].values[first_rows_[run]];
    for (int row = 0; row < consensus.mean.values.rows(); ++row) {
      const double mean = consensus.mean.values(row, layout_.outputs + o);
      const double own = sigma ? (*sigma)({mean}) : kMissing;
      const double half = band.half_width(std::isfinite(own) ? own : band.sigma,
                                          consensus.variance(row, layout_.outputs + o));
      low[row] = mean - half;
      high[row] = mean + half;
    }
  }

  void write_domain(int run, const MemberMean& consensus) {
    const auto& mean = consensus.mean.values;
    for (int row = 0; row < mean.rows(); ++row) {
      const std::span point(&mean(row, layout_.network_inputs), out_.network_inputs.size());
      const bool inside = data_.domain.contains(point);
      out_.in_domain[first_rows_[run] + row] = inside;
      if (inside || !notes_[run].extrapolation.empty() || std::isnan(point[0])) continue;
      const int input = data_.domain.farthest_input(point);
      notes_[run].extrapolation =
          text("Run '", schedules_[run].name, "' leaves the domain of the training runs at time ",
               schedules_[run].times[row], ", mostly by the network input '", out_.network_inputs[input].name,
               "' (", std::setprecision(4), point[input], ").");
    }
  }

  const ModelData& data_;
  TableLayout layout_;
  const std::vector<Schedule>& schedules_;
  Prediction& out_;
  std::vector<std::size_t> first_rows_;
  std::vector<int> sources_;
  std::vector<Notes> notes_;
};

}  // namespace

Prediction predict(const Ensemble& ensemble, const PreparedRuns& runs, const Stepping& stepping, int threads,
                   const Progress& progress) {
  const std::vector<Schedule>& schedules = runs.schedules;
  const std::vector<Member>& members = ensemble.data.members;
  Prediction prediction;
  prediction.warnings = runs.warnings;
  Writer writer(ensemble, schedules, prediction);

  // Runs of similar length share a block, so that few lanes wait.
  std::vector<int> order(schedules.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int run) { return schedules[run].times.size(); });
  std::vector<std::optional<std::string>> faults(schedules.size());
  std::atomic<long> done = 0;

  const auto predict_block = [&](long block, Team& team) {
    const auto chosen =
        std::span(order).subspan(block * kLanes, std::min<long>(kLanes, length(order) - block * kLanes));
    std::vector<Itinerary> itineraries;
    for (const int run : chosen)
      itineraries.push_back({&schedules[run], grid_through_all_rows(schedules[run], schedules[run].times)});
    std::vector<MemberMean> consensus(chosen.size());
    tabulate_members(ensemble, stepping, itineraries, team,
                     [&](int, int run, const Table& table) { consensus[run].add(table); });
    for (int i = 0; i < length(chosen); ++i) {
      if (consensus[i].members == 0)
        faults[chosen[i]] = fault_at_start(ensemble.dynamics[0], members[0], schedules[chosen[i]]);
      writer.write(chosen[i], consensus[i]);
    }
    done += length(chosen);
  };
  const long blocks = (length(order) + kLanes - 1) / kLanes;
  parallel_for(blocks, blocks == 1 && threads >= 0 ? 1 : threads, predict_block, [&] {
    if (progress) progress(done);
  });

  for (const auto& fault : faults)
    if (fault) throw DataError(*fault);
  writer.finish();
  return prediction;
}

Prediction Model::predict(const std::vector<Run>& runs, const Plugins& plugins, int threads,
                          const Progress& progress) const {
  const ModelData& data = ensemble_->data;
  check_interpolators(ensemble_->equations, plugins);
  PreparedRuns prepared;
  for (const Run& run : runs) {
    prepared.schedules.push_back(make_schedule(ensemble_->equations, Rows(run), plugins, prepared.warnings));
    check_step_count(prepared.schedules.back(), data.dt);
  }
  return hybridfit::predict(*ensemble_, prepared, stepping_of(data.integrator, data.dt), threads, progress);
}

}  // namespace hybridfit
