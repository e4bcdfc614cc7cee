#include "prediction/host_inputs.hpp"

#include "prediction/arguments.hpp"

namespace hybridfit {

HostInputs::HostInputs(const Equations& equations)
    : assumed(equations.signals.size()), signals_(equations.signals) {
  schedule.first_samples.assign(equations.process.outputs.size(), kMissing);
  schedule.curves.assign(signals_.size(), Curve{{Piece{}}});
}

void HostInputs::take(double time, Values inputs, Values slopes) {
  check_size(inputs.size(), signals_.size(), "inputs");
  if (!slopes.empty()) check_size(slopes.size(), signals_.size(), "slopes");
  const auto piece = [&](int s) -> Piece& { return schedule.curves[s].pieces[0]; };
  const auto slope = [&](int s) { return slopes.empty() ? kMissing : slopes[s]; };
  const auto given = [&](int s) { return !std::isnan(inputs[s]) || !std::isnan(slope(s)); };
  for (int s = 0; s < length(signals_); ++s) {
    if (std::isinf(inputs[s]) || std::isinf(slope(s))) refuse_number(signals_[s].name);
    const int own = signals_[s].input;
    if (assumed[s] && std::isnan(inputs[s]) && std::abs(inputs[own] - at(own, time)) > 0)
      throw DataError(text("'", signals_[own].name, "' changes, so give '", signals_[s].name,
                           "' too: the equations use this rate of change."));
  }
  for (int s = 0; s < length(signals_); ++s) {
    if (!given(s)) continue;
    piece(s) = {time, {std::isnan(inputs[s]) ? at(s, time) : inputs[s], std::isnan(slope(s)) ? 0 : slope(s)}};
    assumed[s] = false;
  }
  for (int s = 0; s < length(signals_); ++s) {
    const int own = signals_[s].input;
    if (signals_[s].slope && (given(s) || given(own)))
      piece(own) = {time, {at(own, time), at(s, time), piece(s).coefficients[1] / 2}};
  }
}

void HostInputs::restart(double time) {
  for (Curve& curve : schedule.curves) curve.pieces[0].start = time;
}

}  // namespace hybridfit
