#include "simulation/tabulate.hpp"

#include <algorithm>
#include <cmath>

#include "simulation/scaler_fault.hpp"

namespace hybridfit {
std::vector<Table> tabulate(const Dynamics& dynamics, const Member& member, const Stepping& stepping,
                            std::span<const RunView> runs, const Team* team) {
  const Function& columns = dynamics.table;
  const int first_rate = table_layout(dynamics.equations).rates;
  std::vector<Table> tables(runs.size());
  const Numbers numbers(dynamics.equations, member);
  Solver solver(dynamics, team);
  for (int first = 0; first < length(runs); first += kLanes) {
    const auto batch = runs.subspan(first, std::min(kLanes, length(runs) - first));
    for (int l = 0; l < length(batch); ++l)
      tables[first + l].values.setConstant(std::ranges::count(*batch[l].grid, true, &Stop::report),
                                           columns.size(), kMissing);
    solver.begin(batch, numbers, stepping);
    const auto explain = [&](int l) {
      if (std::string& fault = tables[first + l].scaler_fault; fault.empty())
        fault = scaler_fault(dynamics, member, solver, l, *batch[l].schedule);
    };
    int row = 0;
    do {
      const Lanes* frame = solver.evaluate_reported(columns);
      for (int l = 0; l < length(batch); ++l)
        for (int c = 0; c < columns.size() && solver.arrived()[l] != 0; ++c)
          tables[first + l].values(row, c) = columns.value(frame, c)[l];
      for (int l = 0; l < length(batch) && !member.scalers.empty(); ++l)
        if (solver.arrived()[l] != 0 && std::isnan(tables[first + l].values(row, first_rate))) explain(l);
      ++row;
    } while (solver.advance());
    for (int l = 0; l < length(batch); ++l) {
      if (!solver.failed(l)) continue;
      tables[first + l].diverged_at = solver.time(l);
      tables[first + l].emptied = solver.emptied(l);
      explain(l);
    }
  }
  return tables;
}

}  // namespace hybridfit
