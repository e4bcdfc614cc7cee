#include "training/strays.hpp"

#include <algorithm>
#include <cmath>

#include "data/swings.hpp"
#include "simulation/tabulate.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Its time is cut into equal parts, and each gets the inputs of one that is drawn at random.
Schedule shuffled(const Schedule& original, int parts, Random& random) {
  Schedule schedule = original;
  const double begin = original.times.front(), span = (original.times.back() - begin) / parts;
  for (Curve& curve : schedule.curves) curve.pieces.clear();
  for (int part = 0; part < parts; ++part) {
    const double to = begin + part * span, from = begin + static_cast<double>(random.bits() % parts) * span;
    for (int s = 0; s < length(original.curves); ++s) {
      const Curve& whole = original.curves[s];
      Curve cut{{whole.pieces.begin() + whole.piece_at(from),
                 whole.pieces.begin() + whole.piece_at(from + span) + 1}};
      cut.split_at(from);
      for (Piece piece : cut.pieces)
        if (piece.start >= from && piece.start < from + span * (1 - 1e-9))
          piece.start += to - from, schedule.curves[s].pieces.push_back(piece);
    }
  }
  return schedule;
}

/// For each member: the root mean square of its gaps to the members' median, in spreads of the outputs.
std::vector<double> departures(const Problem& problem, const std::vector<std::vector<Table>>& tables) {
  const int first = table_layout(problem.equations).outputs;
  std::vector<double> squares(tables.size()), values(tables.size());
  double count = 0;
  for (int run = 0; run < length(tables[0]); ++run) {
    for (int row = 0; row < tables[0][run].values.rows(); ++row) {
      for (int o = 0; o < length(problem.data.spreads); ++o, ++count) {
        for (int m = 0; m < length(tables); ++m)
          values[m] = std::fmin(tables[m][run].values(row, first + o), 1e100);
        const double median = quantile(values, 0.5);
        for (int m = 0; m < length(tables); ++m)
          squares[m] += square((values[m] - median) / problem.data.spreads[o]);
      }
    }
  }
  for (double& each : squares) each = std::sqrt(each / count);
  return squares;
}

}  // namespace

void leave_out_strays(const Problem& problem, const std::vector<Start>& starts, Selection& selection) {
  const Strategy& strategy = problem.strategy;
  const std::vector<Signal>& signals = problem.equations.signals;
  if (!problem.overview.holds_out_stretches || strategy.stray_ratio == 0 || selection.starts.size() < 3)
    return;
  // A volume cannot jump about.
  const bool shuffles =
      std::ranges::any_of(signals, &Signal::drives) && std::ranges::none_of(signals, &Signal::is_volume);
  const SampledRun& run =
      problem.data
          .runs[std::ranges::max_element(problem.cuts, {}, &std::vector<int>::size) - problem.cuts.begin()];
  const int parts = length(turning_times(run.samples, strategy.swing_share)) + 1;
  Random random{problem.settings().seed};
  std::array<Schedule, kLanes> schedules;
  std::vector<RunView> runs;
  for (int l = 0; l < kLanes; ++l) {
    schedules[l] = shuffles ? shuffled(run.schedule, parts, random) : run.schedule;
    // Each trial begins where another member thinks that the samples say.
    const Variation& variation =
        starts[selection.starts[l % selection.starts.size()]].kept[0].member.variation;
    for (int i = 0; i < length(variation.initial); ++i)
      if (variation.initial[i].only_sample) schedules[l].initial[i] = variation.initial[i].typical;
    runs.push_back({&schedules[l], &run.all_rows});
  }

  std::vector<std::vector<Table>> tables;
  for (const std::size_t index : selection.starts) {
    const Member& member = starts[index].kept[0].member;
    tables.push_back(tabulate(Dynamics(problem.equations, problem.structure, member), member,
                              problem.working_accuracy().stepping, runs));
  }
  const std::vector<double> gaps = departures(problem, tables);
  const double limit = std::max(strategy.stray_ratio * quantile(gaps, 0.5), strategy.stretch_floor);
  std::vector<std::size_t> kept;
  for (int m = 0; m < length(gaps); ++m) {
    const long boot = starts[selection.starts[m]].boot;
    if (gaps[m] <= limit) {
      kept.push_back(selection.starts[m]);
    } else {
      selection.decisions.push_back({"member", text("boot ", boot),
                                     text("Boot ", boot,
                                          " is left out of the model: it parts from the others when the "
                                          "record is varied a little.")});
    }
  }
  selection.starts = kept;
}

}  // namespace hybridfit
