#pragma once

#include "fitting/levenberg_marquardt.hpp"

namespace hybridfit {

/// Tells when so many updates in a row have each gained less than a share of the cost.
class Settling {
 public:
  Settling(double share, double updates) : share_(share), updates_(updates) {}

  void see(const LevenbergMarquardt& optimiser) {
    if (!over()) slow_ = optimiser.gain() < share_ * optimiser.evaluation().cost ? slow_ + 1 : 0;
  }
  bool over() const { return slow_ >= updates_; }

 private:
  double share_, updates_;
  int slow_ = 0;
};

}  // namespace hybridfit
