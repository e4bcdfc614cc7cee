#include "expression/tape.hpp"

#include <cmath>

#include "support/products.hpp"

namespace hybridfit {
namespace {

// These keep a NaN in either operand. Eigen 3.4 has no shorter way to ask for that.
using Min = Eigen::internal::scalar_min_op<double, double, Eigen::PropagateNaN>;
using Max = Eigen::internal::scalar_max_op<double, double, Eigen::PropagateNaN>;

Lanes hyperbolic_tangent(const Lanes& x) {
  if constexpr (Eigen::internal::packet_traits<double>::HasTanh) {
    return x.tanh();
  } else {  // Eigen 3.4 vectorises exp, but not tanh
    return 1 - 2 / ((2 * x).exp() + 1);
  }
}

Lanes truth(const auto& comparison) { return comparison.select(Lanes::Ones(), Lanes::Zero()); }

/// How far a state has sunk into the range where consumption fades: 0 above it, 1 when it is empty.
Lanes depth(const Lanes& state, const Lanes& push, const Instruction& step) {
  return (push.max(step.offset - state) < Lanes::Zero())
      .select((1 - state * step.scale).max(0.0), Lanes::Zero());
}

[[gnu::noinline]] Lanes lane_by_lane(double (*function)(double), const Lanes& a) {
  return a.unaryExpr(function);
}

// Kept out of line, so that the common instructions sit close together and spill no registers.
[[gnu::noinline]] HYBRIDFIT_KERNEL Lanes rare_function(Op op, const Lanes& a, const Lanes& b) {
  switch (op) {
    case Op::power: return a.pow(b);
    case Op::exp: return a.exp();
    case Op::log: return a.log();
    case Op::sin: return a.sin();
    case Op::cos: return a.cos();
    case Op::sigmoid: return 1 / (1 + (-a).exp());
    case Op::expm1: return lane_by_lane([](double x) { return std::expm1(x); }, a);
    case Op::log1p: return lane_by_lane([](double x) { return std::log1p(x); }, a);
    case Op::tan: return lane_by_lane([](double x) { return std::tan(x); }, a);
    case Op::atan: return lane_by_lane([](double x) { return std::atan(x); }, a);
    case Op::sinh: return lane_by_lane([](double x) { return std::sinh(x); }, a);
    case Op::cosh: return lane_by_lane([](double x) { return std::cosh(x); }, a);
    case Op::erf: return lane_by_lane([](double x) { return std::erf(x); }, a);
    default: return a.max(0.0) + (-a.abs()).exp().log1p();
  }
}

}  // namespace

HYBRIDFIT_KERNEL void run(std::span<const Instruction> tape, Lanes* frame, const double* weights) {
  for (const Instruction& step : tape) {
    Lanes* out = frame + step.result;
    const auto a = [&](int i) -> const Lanes& { return frame[step.a + i]; };
    const auto b = [&](int i) -> const Lanes& { return frame[step.b + i]; };
    const auto c = [&](int i) -> const Lanes& { return frame[step.c + i]; };
    const auto each = [&, count = step.count](const auto& value) {
      int i = 0;
      do out[i] = value(i);
      while (++i < count);
    };
    switch (step.op) {
      case Op::constant: each([&](int) { return Lanes::Constant(step.offset); }); break;
      case Op::variable:
      case Op::named: break;
      case Op::affine: each([&](int i) { return a(i) * step.scale + step.offset; }); break;
      case Op::add: each([&](int i) { return a(i) + b(i); }); break;
      case Op::subtract: each([&](int i) { return a(i) - b(i); }); break;
      case Op::multiply: each([&](int i) { return a(i) * b(i); }); break;
      case Op::divide: each([&](int i) { return a(i) / b(i); }); break;
      case Op::multiply_add: each([&](int i) { return c(i) + a(i) * b(i); }); break;
      case Op::multiply_subtract: each([&](int i) { return c(i) - a(i) * b(i); }); break;
      case Op::sqrt: each([&](int i) { return a(i).sqrt(); }); break;
      case Op::abs: each([&](int i) { return a(i).abs(); }); break;
      case Op::tanh: each([&](int i) { return hyperbolic_tangent(a(i)); }); break;
      case Op::one_minus_square: each([&](int i) { return 1 - a(i) * a(i); }); break;
      case Op::min: each([&](int i) { return a(i).binaryExpr(b(i), Min()); }); break;
      case Op::max: each([&](int i) { return a(i).binaryExpr(b(i), Max()); }); break;
      case Op::less: each([&](int i) { return truth(a(i) < b(i)); }); break;
      case Op::less_equal: each([&](int i) { return truth(a(i) <= b(i)); }); break;
      case Op::equal: each([&](int i) { return truth(a(i) == b(i)); }); break;
      case Op::where: each([&](int i) { return choose(a(i), b(i), c(i)); }); break;
      case Op::fade: *out = 1 - depth(a(0), b(0), step).min(1.0).square(); break;
      case Op::fade_slope: {
        const Lanes sunk = depth(a(0), b(0), step);
        *out = (sunk <= Lanes::Ones()).select(2 * step.scale * sunk, Lanes::Zero());
        break;
      }
      case Op::power: each([&](int i) { return rare_function(step.op, a(i), b(i)); }); break;
      case Op::exp:
      case Op::log:
      case Op::sin:
      case Op::cos:
      case Op::expm1:
      case Op::log1p:
      case Op::tan:
      case Op::atan:
      case Op::sinh:
      case Op::cosh:
      case Op::erf:
      case Op::sigmoid:
      case Op::softplus: each([&](int i) { return rare_function(step.op, a(i), a(i)); }); break;
      case Op::layer: apply_layer(weights + step.c, step.b, step.count, frame + step.a, out); break;
    }
  }
}

}  // namespace hybridfit
