// The inputs that a host sets as it goes, as a schedule with one piece for each.
#pragma once

#include "data/schedule.hpp"
#include "hybridfit/simulator.hpp"

namespace hybridfit {

class HostInputs {
 public:
  explicit HostInputs(const Equations& equations);

  /// NaN keeps an input as it is. `slopes` may be empty.
  void take(double time, Values inputs, Values slopes);
  /// Each input goes on from this time as it did from the time when it was set.
  void restart(double time);
  double at(int signal, double time) const { return value_of(schedule.curves[signal].pieces[0], time); }

  template <class Visit>
  void for_each_saved(const Visit& visit) {
    for (Curve& curve : schedule.curves) {
      visit(curve.pieces[0].start);
      for (double& coefficient : curve.pieces[0].coefficients) visit(coefficient);
    }
    for (double& value : assumed) visit(value);
  }

  Schedule schedule;
  std::vector<double> assumed;  ///< 1 for the der() of an input that stands at its `missing` value

 private:
  const std::vector<Signal>& signals_;
};

}  // namespace hybridfit
