#include "prediction/member_mean.hpp"

#include <algorithm>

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

}  // namespace

void MemberMean::add(const Table& table) {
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

double runaway_peak(std::span<double> peaks) {
  const auto median = peaks.begin() + (length(peaks) - 1) / 2;
  std::ranges::nth_element(peaks, median);
  return 5 * std::max(*median, 1.0);
}

void tabulate_members(const Ensemble& ensemble, const Stepping& stepping, std::span<const Itinerary> runs,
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
        of_member[run].diverged_at = runs[run].grid.back().time;
      take(m, run, of_member[run]);
    }
  }
}

}  // namespace hybridfit
