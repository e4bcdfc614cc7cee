#include "simulation/fixed_steps.hpp"

#include <algorithm>
#include <cmath>

#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// The largest gap between two sets of tables in units of sigma, and its state.
std::pair<double, int> largest_gap(const Dynamics& dynamics, const std::vector<Table>& rough,
                                   const std::vector<Table>& accurate) {
  std::pair worst(0.0, 0);
  for (int run = 0; run < length(rough); ++run) {
    if (accurate[run].diverged_at) continue;
    if (rough[run].diverged_at) return {kInfinity, 0};
    for (int i = 0; i < length(dynamics.scales); ++i) {
      const double gap = (rough[run].values.col(i) - accurate[run].values.col(i)).abs().maxCoeff();
      worst = std::max(worst, {gap / dynamics.scales[i].sigma, i});
    }
  }
  return worst;
}

}  // namespace

void check_step_count(const Schedule& schedule, std::optional<double> dt) {
  if (dt)
    check_limit(std::ceil((schedule.times.back() - schedule.times.front()) / *dt), limits::steps,
                text("steps of dt = ", *dt, " in run '", schedule.name, "' (raise dt, or leave it out)"));
}

std::optional<DtAdvice> advice_on_dt(const Dynamics& dynamics, const Member& member, Stepping stepping,
                                     std::span<const RunView> runs, const Team* team) {
  const double dt = stepping.longest_step;
  if (std::isinf(dt)) return std::nullopt;
  const std::vector<Table> accurate = tabulate(dynamics, member, stepping, runs, team);
  stepping.tolerance = 0;
  const auto gap_with = [&](double step) {
    stepping.longest_step = step;
    return largest_gap(dynamics, tabulate(dynamics, member, stepping, runs, team), accurate);
  };
  const auto [gap, state] = gap_with(dt);
  if (gap <= 0.01) return std::nullopt;

  std::string advice = text("dt = ", dt, " is too coarse: ");
  advice += std::isinf(gap) ? "steps of that length diverge."
                            : text("steps of that length give an integration error of ", roughly(100 * gap),
                                   " % of sigma in '", dynamics.equations.process.states[state].name,
                                   "', where 1 % is the aim.");
  double longest = 0;
  for (const RunView& run : runs) longest = std::max(longest, run.grid->back().time - run.grid->front().time);
  // Round steps: 5, 2 and 1 times a power of ten.
  for (double decade = std::pow(10, std::floor(std::log10(std::min(dt, longest)))); longest / decade < 2e5;
       decade /= 10)
    for (const double step : {5 * decade, 2 * decade, decade})
      if (step < dt && gap_with(step).first <= 0.008)
        return DtAdvice{gap, text(advice, " dt = ", step, " would do, or leave dt out.")};
  return DtAdvice{gap, advice + " Leave dt out, and the steps are chosen for each run."};
}

}  // namespace hybridfit
