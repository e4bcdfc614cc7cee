#include "prediction/member_mean.hpp"

#include <algorithm>
#include <atomic>

#include "model/groups.hpp"
#include "prediction/run_variance.hpp"

namespace hybridfit {
namespace {

/// Tables with more cells than this are computed twice rather than kept for all members.
constexpr long kMostKeptCells = 1 << 20;

double peak_of(const Table& table, const std::vector<StateScale>& scales) {
  double peak = table.diverged_at ? kInfinity : 0;
  for (int i = 0; i < length(scales) && !table.diverged_at; ++i)
    peak = std::max(peak, table.values.col(i).abs().maxCoeff() / scales[i].size);
  return peak;
}

/// Hands over each member's table of each run, in the order of the members.
void tabulate_members(const Ensemble& ensemble, const Stepping& stepping, std::span<const RunView> runs,
                      const Team& team, const std::function<void(int, int, const Table&)>& take) {
  const std::vector<Member>& members = ensemble.data.members;
  const auto simulate_member = [&](int m) {
    return tabulate(ensemble.dynamics[m], members[m], stepping, runs, &team);
  };
  std::vector<std::vector<Table>> tables;
  std::vector<std::vector<double>> peaks(runs.size());
  for (int m = 0; m < length(members); ++m) {
    long cells = 0;
    for (int run = 0; const Table& table : tables.emplace_back(simulate_member(m))) {
      peaks[run++].push_back(peak_of(table, ensemble.data.structure.scales));
      cells += table.values.size();
    }
    if (cells > kMostKeptCells && m > 0) tables.back().clear();
  }

  std::vector<double> limits;
  for (std::vector<double> of_run : peaks) limits.push_back(runaway_peak(of_run));
  for (int m = 0; m < length(members); ++m) {
    std::vector<Table> of_member = tables[m].empty() ? simulate_member(m) : std::move(tables[m]);
    for (int run = 0; run < length(runs); ++run) {
      if (peaks[run][m] > limits[run] && !of_member[run].diverged_at)
        of_member[run].diverged_at = runs[run].grid->back().time;
      take(m, run, of_member[run]);
    }
  }
}

}  // namespace

void MemberMean::add(const Table& table) {
  if (scaler_fault.empty()) scaler_fault = table.scaler_fault;
  if (table.diverged_at) {
    if (members == 0 && table.diverged_at > mean.diverged_at) mean = table;
  } else if (++members == 1) {
    mean = table;
    squares.setZero(table.values.rows(), table.values.cols());
  } else {
    squares += (table.values - mean.values).square() * (1 - 1.0 / members);
    mean.values += (table.values - mean.values) * (1.0 / members);
  }
}

void HeldOutMean::add(const Member& member, const std::string& run, const std::vector<double>& times,
                      const Table& table) {
  if (table.diverged_at) return;
  const auto add_rows = [&](double from, double to) {
    const long first = std::ranges::lower_bound(times, from) - times.begin(),
               count = std::ranges::lower_bound(times, to) - times.begin() - first;
    if (count <= 0) return;
    if (empty())
      sums_.setZero(table.values.rows(), table.values.cols()), members_.setZero(table.values.rows());
    sums_.middleRows(first, count) += table.values.middleRows(first, count);
    members_.segment(first, count) += 1;
  };
  if (std::ranges::count(member.unseen_runs, run)) add_rows(-kInfinity, kInfinity);
  for (const RunStretch& stretch : member.unseen_stretches)
    if (stretch.run == run) add_rows(stretch.from, stretch.to);
}

double runaway_peak(std::span<double> peaks) {
  const auto median = peaks.begin() + (length(peaks) - 1) / 2;
  std::ranges::nth_element(peaks, median);
  return 5 * std::max(*median, 1.0);
}

void predict_runs(const Ensemble& whole, const PredictionTask& task, const TakeRun& take) {
  // Runs of similar length share a batch, so that few lanes wait.
  std::vector<int> order = counting(length(task.runs));
  std::ranges::stable_sort(order, std::greater(), [&](int run) { return task.runs[run]->times.size(); });
  GroupEnsembles groups(whole);
  const std::vector<std::vector<int>> batches = groups.batches(task.runs, order, kLanes);
  std::atomic<long> done = 0;

  const auto predict_batch = [&](long batch, Team& team) {
    const std::vector<int>& chosen = batches[batch];
    const auto of_group = groups.of(task.runs[chosen[0]]->groups);
    const Ensemble& ensemble = *of_group;
    std::vector<PredictedRun> predicted(chosen.size());
    std::vector<Grid> grids(chosen.size());
    std::vector<const Schedule*> schedules;
    for (const int run : chosen) schedules.push_back(task.runs[run]);
    std::vector<InitialValues> initial = infer_initial_values(ensemble, schedules);
    std::vector<RunView> runs;
    std::vector<std::vector<double>> times(chosen.size());
    for (int l = 0; l < length(chosen); ++l) {
      grids[l] = grid_through_all_rows(*schedules[l], task.times(chosen[l]));
      runs.push_back({schedules[l], &grids[l], initial[l].values.data()});
      for (const Stop& stop : grids[l])
        if (stop.report) times[l].push_back(stop.time);
    }
    std::vector<Eigen::ArrayXXd> variances = run_variances(ensemble, schedules, initial, times, team);
    tabulate_members(ensemble, task.stepping, runs, team, [&](int member, int l, const Table& table) {
      predicted[l].all.add(table);
      predicted[l].held_out.add(ensemble.data.members[member], runs[l].schedule->name, times[l], table);
    });
    for (int l = 0; l < length(chosen); ++l) {
      predicted[l].times = std::move(times[l]);
      predicted[l].initial = std::move(initial[l]);
      if (!variances.empty()) predicted[l].run_variance = std::move(variances[l]);
      take(chosen[l], std::move(predicted[l]));
    }
    done += length(chosen);
  };
  parallel_for(length(batches), batches.size() == 1 && task.threads >= 0 ? 1 : task.threads, predict_batch,
               [&] {
                 if (task.progress) task.progress(done);
               });
}

}  // namespace hybridfit
