// The vector that the optimiser moves: weights, then parameters, then each training run's fitted starting
// values.
#pragma once

#include <vector>

#include "solver/solver.hpp"

namespace hybridfit {

using Vector = Eigen::VectorXd;

/// Maps a quantity of any size to an unknown of about size 1.
struct Transform {
  double scale = 1;
  bool logarithmic = false;
  double min = -kInfinity, max = kInfinity;

  double value(double unknown) const;
  double slope(double unknown) const { return logarithmic ? value(unknown) : scale; }
  double unknown(double value) const;
};

/// The unknowns in the terms of the equations.
struct Point {
  Coefficients coefficients;
  std::vector<double> parameter_slopes;  ///< d parameter / d unknown
  std::vector<double> starts;            ///< run by run
  std::vector<double> mean_starts, start_slopes;
};

struct Unknowns {
  int weights = 0;
  std::vector<Transform> parameters;
  std::vector<Transform> starts;  ///< one for each fitted state
  int runs = 0;                   ///< that have fitted starts of their own

  int shared() const { return weights + length(parameters); }
  int size() const { return shared() + runs * length(starts); }
  /// Of an unknown that is not a weight.
  const Transform& transform(int index) const {
    return index < shared() ? parameters[index - weights] : starts[(index - shared()) % length(starts)];
  }
  /// The point refers to the weights inside `values`.
  void decode(const Vector& values, Point& point) const;
};

}  // namespace hybridfit
