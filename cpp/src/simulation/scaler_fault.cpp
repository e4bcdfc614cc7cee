#include "simulation/scaler_fault.hpp"

#include <cmath>
#include <iomanip>

#include "expression/compiler.hpp"
#include "support/messages.hpp"

namespace hybridfit {

std::string scaler_fault(const Dynamics& dynamics, const Member& member, Solver& solver, int lane,
                         const Schedule& schedule) {
  if (member.scalers.empty()) return "";
  const Network& network = dynamics.equations.process.network;
  LaneBuffer frame = dynamics.make_frame();
  const Lanes* here = solver.evaluate(dynamics.balances);
  for (std::size_t slot = 0; slot < frame.size(); ++slot) frame[slot].setConstant(here[slot][lane]);

  // Steps shrink to nothing short of where a scaler ends. So the lanes look ahead, each ten times as far as
  // the one before, and none so far that a state changes by more than a thousandth of its size.
  double reach = 1e-3 * dynamics.duration;
  std::vector<double> slopes;
  for (int i = 0; i < length(dynamics.scales); ++i) {
    const double slope = dynamics.balances.value(here, i)[lane];
    slopes.push_back(std::isfinite(slope) ? slope : 0);
    if (slopes[i] != 0) reach = std::min(reach, 1e-3 * dynamics.scales[i].size / std::abs(slope));
  }
  Lanes ahead = Lanes::Zero();
  for (int l = kLanes - 1; l > 0; --l, reach /= 10) ahead[l] = reach;
  InputFeed feed(dynamics.equations);
  for (int l = 0; l < kLanes; ++l) feed.attach(l, schedule);
  feed.write(solver.time(lane) + ahead, frame.data());
  for (int i = 0; i < length(slopes); ++i) frame[i] += slopes[i] * ahead;
  dynamics.table.evaluate(frame.data(), member.weights.data());

  const int first = table_layout(dynamics.equations).network_inputs;
  for (int i = 0; i < length(member.scalers); ++i) {
    Formula scaler = Formula::of_x(member.scalers[i], "A scaler");
    for (const double raw : dynamics.table.value(frame.data(), first + i))
      if (std::isfinite(raw) && !std::isfinite(scaler(raw)))
        return text(" The scaler '", network.scalers[network.scalers.size() == 1 ? 0 : i],
                    "' gives no finite number for the value ", std::setprecision(3), raw,
                    " of the network input '", network.inputs[i],
                    "'. Train with one that takes such values.");
  }
  return "";
}

}  // namespace hybridfit
