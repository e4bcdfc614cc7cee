// The two Runge-Kutta methods. Each lane can use either at any step: the shorter is padded with stages of no
// weight.
#pragma once

#include "support/lanes.hpp"

namespace hybridfit {

inline constexpr int kExplicitStages = 4, kImplicitStages = 6;

struct Method {
  double a[kImplicitStages][kImplicitStages];
  double c[kImplicitStages];
  double b[kImplicitStages];
  double error[kImplicitStages];
};

/// Classical RK4, with Zonneveld's estimate of order 3 (Hairer, Nørsett and Wanner, Solving Ordinary
/// Differential Equations I, II.4). It takes a fifth stage, and so also sees errors from the inputs.
inline constexpr Method kRk4 = {
    .a = {{}, {0.5}, {0, 0.5}, {0, 0, 1}, {5.0 / 32, 7.0 / 32, 13.0 / 32, -1.0 / 32}},
    .c = {0, 0.5, 0.5, 1, 0.75},
    .b = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6},
    .error = {2.0 / 3, -2, -2, -2, 16.0 / 3}};

/// The L-stable, stiffly accurate ESDIRK of order 4 in ARK4(3)6L[2]SA, with its estimate of order 3 (Kennedy
/// and Carpenter, Applied Numerical Mathematics 44, 2003). Its exact sensitivities need only first
/// derivatives, where a Rosenbrock method's need second ones.
inline constexpr Method kEsdirk = [] {
  Method method{.a = {{},
                      {0.25, 0.25},
                      {8611.0 / 62500, -1743.0 / 31250, 0.25},
                      {5012029.0 / 34652500, -654441.0 / 2922500, 174375.0 / 388108, 0.25},
                      {15267082809.0 / 155376265600, -71443401.0 / 120774400, 730878875.0 / 902184768,
                       2285395.0 / 8070912, 0.25},
                      {82889.0 / 524892, 0, 15625.0 / 83664, 69875.0 / 102672, -2260.0 / 8211, 0.25}},
                .c = {0, 0.5, 83.0 / 250, 31.0 / 50, 17.0 / 20, 1},
                .b = {},
                .error = {4586570599.0 / 29645900160, 0, 178811875.0 / 945068544, 814220225.0 / 1159782912,
                          -3700637.0 / 11593932, 61727.0 / 225920}};
  for (int i = 0; i < kImplicitStages; ++i) method.error[i] -= method.b[i] = method.a[kImplicitStages - 1][i];
  return method;
}();

/// One step of all lanes. A lane that waits has a step of length 0.
struct Step {
  Lanes length = Lanes::Zero();
  Lanes implicit = Lanes::Zero();  ///< a mask
  bool any_implicit = false;

  /// Those that the result and its derivative are made of.
  int stages() const { return any_implicit ? kImplicitStages : kExplicitStages; }
  /// Each coefficient comes multiplied by the length.
  Lanes a(int i, int j) const { return scaled(kRk4.a[i][j], kEsdirk.a[i][j]); }
  Lanes b(int i) const { return scaled(kRk4.b[i], kEsdirk.b[i]); }
  Lanes c(int i) const { return scaled(kRk4.c[i], kEsdirk.c[i]); }
  Lanes error(int i) const { return scaled(kRk4.error[i], kEsdirk.error[i]); }
  bool couples(int i, int j) const { return any_implicit || kRk4.a[i][j] != 0; }
  bool solves(int stage) const { return any_implicit && stage > 0; }

 private:
  Lanes scaled(double rk4, double esdirk) const {
    if (!any_implicit) return length * rk4;
    return length * choose(implicit, Lanes::Constant(esdirk), Lanes::Constant(rk4));
  }
};

}  // namespace hybridfit
