#include "prediction/tabulate.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/limits.hpp"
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

Stepping stepping_of(Integrator integrator, std::optional<double> dt) {
  return {.method = integrator, .longest_step = dt.value_or(kInfinity), .spare_steps = limits::steps};
}

void check_step_count(const Schedule& schedule, std::optional<double> dt) {
  if (dt)
    check_limit(std::ceil((schedule.times.back() - schedule.times.front()) / *dt), limits::steps,
                text("steps of dt = ", *dt, " in run '", schedule.name, "' (raise dt, or leave it out)"));
}

std::vector<Table> tabulate(const Dynamics& dynamics, const Member& member, const Stepping& stepping,
                            std::span<const Itinerary> runs, const Team* team) {
  const Function& columns = dynamics.table;
  std::vector<Table> tables(runs.size());
  Solver solver(dynamics, team);
  for (int first = 0; first < length(runs); first += kLanes) {
    std::vector<Journey> journeys;
    for (int run = first; run < std::min(first + kLanes, length(runs)); ++run) {
      journeys.push_back({runs[run].schedule, &runs[run].grid, member.starts.data()});
      tables[run].values.setConstant(std::ranges::count(runs[run].grid, true, &Stop::report), columns.size(),
                                     kMissing);
    }
    solver.begin(journeys, {member.weights.data(), member.parameters}, stepping);
    int row = 0;
    do {
      const Lanes* frame = solver.evaluate_reported(columns);
      for (int l = 0; l < length(journeys); ++l)
        for (int c = 0; c < columns.size() && solver.arrived()[l] != 0; ++c)
          tables[first + l].values(row, c) = columns.value(frame, c)[l];
      ++row;
    } while (solver.advance());
    for (int l = 0; l < length(journeys); ++l)
      if (solver.failed(l)) tables[first + l].diverged_at = solver.time(l);
  }
  return tables;
}

std::optional<std::string> fault_at_start(const Dynamics& dynamics, const Member& member,
                                          const Schedule& schedule) {
  const Equations& equations = dynamics.equations;
  const Process& process = equations.process;
  const double start = schedule.times[0];
  const auto message = [&](const std::string& what) {
    return text("Run '", schedule.name, "', at its start (time ", start, "): ", what,
                " is not finite. Look for a division by 0, or a logarithm or root of 0 or less.");
  };
  const auto quoted = [](const std::string& place, const std::string& source) {
    return text(place, " = \"", source, "\"");
  };

  Solver solver(dynamics);
  const Grid grid = {{start, true}};
  const Journey journey[] = {{&schedule, &grid, member.starts.data()}};
  solver.begin(journey, {member.weights.data(), member.parameters}, {});
  if (solver.failed(0)) {
    std::string sources;
    for (const InitialValue& entry : equations.initial)
      if (const State& state = process.states[entry.state]; std::isnan(schedule.start[entry.state]))
        sources += (sources.empty() ? "" : " or ") + quoted("initial." + state.name, state.initial);
    return message(sources);
  }
  for (const Firing& firing : schedule.firings) {
    if (firing.time > start) break;
    solver.fire(firing.event, Lanes::Constant(firing.amount), Lanes::Ones());
    if (solver.failed(0)) return message("the result of events." + process.events[firing.event].name);
  }

  const TableLayout layout = table_layout(equations);
  const Lanes* frame = solver.evaluate(dynamics.table);
  std::vector<bool> finite;
  for (int c = 0; c < layout.size; ++c) finite.push_back(std::isfinite(dynamics.table.value(frame, c)[0]));
  for (int i = 0; i < length(process.network.inputs); ++i)
    if (!finite[layout.network_inputs + i])
      return message(quoted("network.inputs", process.network.inputs[i]));

  frame = solver.evaluate(dynamics.balances);
  for (int i = 0; i < length(process.states); ++i) {
    if (std::isfinite(dynamics.balances.value(frame, i)[0])) continue;
    std::string what = quoted("states." + process.states[i].name, process.states[i].rate);
    // Parts come in the order of evaluation, so the first term that is not finite is the cause.
    for (const Expr part : equations.graph.parts({equations.expressions.balances[i]}))
      for (int term = 0; term < length(process.terms); ++term)
        if (equations.expressions.terms[term] == part && !finite[layout.terms + term])
          return message(text(quoted("terms." + process.terms[term].name, process.terms[term].expression),
                              ", in ", what, ","));
    return message(what);
  }
  return std::nullopt;
}

std::optional<DtAdvice> advice_on_dt(const Dynamics& dynamics, const Member& member, Stepping stepping,
                                     std::span<const Itinerary> runs, const Team* team) {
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
  for (const Itinerary& run : runs) longest = std::max(longest, run.grid.back().time - run.grid.front().time);
  // Round steps: 5, 2 and 1 times a power of ten.
  for (double decade = std::pow(10, std::floor(std::log10(std::min(dt, longest)))); longest / decade < 2e5;
       decade /= 10)
    for (const double step : {5 * decade, 2 * decade, decade})
      if (step < dt && gap_with(step).first <= 0.008)
        return DtAdvice{gap, text(advice, " dt = ", step, " would do, or leave dt out.")};
  return DtAdvice{gap, advice + " Leave dt out, and the steps are chosen for each run."};
}

}  // namespace hybridfit
