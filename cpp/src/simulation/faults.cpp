#include "simulation/faults.hpp"

#include <cmath>

#include "hybridfit/errors.hpp"
#include "simulation/scaler_fault.hpp"
#include "support/messages.hpp"

namespace hybridfit {

std::optional<std::string> fault_on_first_row(const Dynamics& dynamics, const Member& member,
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
  const RunView run[] = {{&schedule, &grid}};
  solver.begin(run, Numbers(equations, member), {});
  if (solver.failed(0)) {
    std::string sources;
    for (const InitialValue& entry : equations.initial)
      if (const State& state = process.states[entry.state]; std::isnan(schedule.initial[entry.state]))
        sources += (sources.empty() ? "" : " or ") + quoted("initial." + state.name, state.initial);
    return message(sources);
  }
  for (const Firing& firing : schedule.firings) {
    if (firing.time > start) break;
    solver.fire(firing.event, Lanes::Constant(firing.amount), Lanes::Ones());
    if (solver.emptied(0)) return std::nullopt;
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
    if (const std::string fault = scaler_fault(dynamics, member, solver, 0, schedule); !fault.empty())
      return text("Run '", schedule.name, "' cannot start.", fault);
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

void check_volumes(const Equations& equations, const Run& run, const Schedule& schedule, const Table& table) {
  if (!table.emptied) return;
  const Rows rows(run);
  const State& volume = equations.process.states[table.emptied->state];
  std::string cause = text("its balance, \"", volume.rate, "\",");
  if (table.emptied->firing >= 0) {
    const Firing& firing = schedule.firings[table.emptied->firing];
    cause = text("the event '", equations.process.events[firing.event].name, "' of ", firing.amount, " in ",
                 rows.describe(firing.row));
  }
  throw DataError(rows.about(text(cause, " takes the volume '", volume.name, "' to 0 or below at time ",
                                  *table.diverged_at, ". Check that both are in the same unit.")));
}

}  // namespace hybridfit
