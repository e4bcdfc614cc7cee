#include "simulation/controls.hpp"

#include <cmath>

namespace hybridfit {

void apply_control(const Control& control, double change, Schedule& schedule) {
  if (control.is_event) {
    for (Firing& firing : schedule.firings)
      if (firing.event == control.index && control.acts_at(firing.time)) firing.amount += change;
    return;
  }
  Curve& curve = schedule.curves[control.index];
  for (const double time : {control.from, control.to})
    if (std::isfinite(time)) curve.split_at(time);
  for (Piece& piece : curve.pieces)
    if (control.acts_at(piece.start)) piece.coefficients[0] += change;
}

}  // namespace hybridfit
