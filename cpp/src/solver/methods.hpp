// The two Runge-Kutta methods. Both have four stages, so each lane can use either at any step.
#pragma once

#include "support/lanes.hpp"

namespace hybridfit {

inline constexpr int kStages = 4;

struct Method {
  /// A fifth stage, if the error weights use one, serves the error estimate alone.
  double a[kStages + 1][kStages];
  double c[kStages + 1];
  double b[kStages];
  double error[kStages + 1];
};

/// Classical RK4, with Zonneveld's estimate of order 3 (Hairer, Nørsett and Wanner, Solving Ordinary
/// Differential Equations I, II.4). Unlike estimates without an extra stage, it also sees errors from the
/// inputs.
inline constexpr Method kRk4 = {
    .a = {{}, {0.5}, {0, 0.5}, {0, 0, 1}, {5.0 / 32, 7.0 / 32, 13.0 / 32, -1.0 / 32}},
    .c = {0, 0.5, 0.5, 1, 0.75},
    .b = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6},
    .error = {2.0 / 3, -2, -2, -2, 16.0 / 3}};

/// Kværnø's L-stable, stiffly accurate ESDIRK of order 3, with its third stage as an estimate of order 2
/// (BIT 44, 2004). Its exact sensitivities need only first derivatives, where a Rosenbrock method's need
/// second ones.
inline constexpr Method kEsdirk = [] {
  constexpr double g = 0.43586652150845899942;
  constexpr double a31 = (-4 * g * g + 6 * g - 1) / (4 * g), a32 = (1 - 2 * g) / (4 * g);
  constexpr double b1 = (6 * g - 1) / (12 * g), b2 = -1 / ((24 * g - 12) * g),
                   b3 = (-6 * g * g + 6 * g - 1) / (6 * g - 3);
  return Method{.a = {{}, {g, g}, {a31, a32, g}, {b1, b2, b3, g}, {}},
                .c = {0, 2 * g, 1, 1, 0},
                .b = {b1, b2, b3, g},
                .error = {b1 - a31, b2 - a32, b3 - g, g, 0}};
}();

/// One step of all lanes. A lane that waits has a step of length 0.
struct Step {
  Lanes length = Lanes::Zero();
  Lanes implicit = Lanes::Zero();  ///< a mask
  bool any_implicit = false;

  /// Each coefficient comes multiplied by the length.
  Lanes a(int i, int j) const { return scaled(kRk4.a[i][j], kEsdirk.a[i][j]); }
  Lanes b(int i) const { return scaled(kRk4.b[i], kEsdirk.b[i]); }
  Lanes c(int i) const { return scaled(kRk4.c[i], kEsdirk.c[i]); }
  Lanes error(int i) const { return scaled(kRk4.error[i], kEsdirk.error[i]); }
  bool couples(int i, int j) const { return any_implicit || kRk4.a[i][j] != 0; }
  bool solves(int stage) const { return any_implicit && stage > 0 && stage < kStages; }

 private:
  Lanes scaled(double rk4, double esdirk) const {
    if (!any_implicit) return length * rk4;
    return length * choose(implicit, Lanes::Constant(esdirk), Lanes::Constant(rk4));
  }
};

}  // namespace hybridfit
