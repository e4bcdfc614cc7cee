#include "expression/point.hpp"

#include <algorithm>

namespace hybridfit {
namespace {

/// Hands an instruction to `run`, with its neighbouring slots side by side in the lanes.
[[gnu::noinline]] void run_across_lanes(const Instruction& step, double* frame) {
  const Instruction packed[] = {{step.op, 1, 3, 0, 1, 2, step.scale, step.offset}};
  const int operands[] = {step.a, step.b, step.c};
  Lanes lanes[4];
  for (int first = 0; first < step.count; first += kLanes) {
    const int last = std::min(kLanes, step.count - first) - 1;
    for (int k = 0; k < 3 && operands[k] >= 0; ++k)
      for (int l = 0; l < kLanes; ++l) lanes[k][l] = frame[operands[k] + first + std::min(l, last)];
    run(packed, lanes);
    for (int l = 0; l <= last; ++l) frame[step.result + first + l] = lanes[3][l];
  }
}

}  // namespace

void run_at_point(std::span<const Instruction> tape, double* frame, const double* weights) {
  for (const Instruction& step : tape) {
    double* const out = frame + step.result;
    if (step.op == Op::layer) {
      for (int unit = 0; unit < step.count; ++unit) {
        const double* column = weights + step.c + unit;
        double sum = column[step.b * step.count];
        for (int k = 0; k < step.b; ++k) sum += column[k * step.count] * frame[step.a + k];
        out[unit] = sum;
      }
    } else if (step.count > 1) {
      run_across_lanes(step, frame);
    } else {
      switch (step.op) {
        case Op::affine: *out = frame[step.a] * step.scale + step.offset; break;
        case Op::add: *out = frame[step.a] + frame[step.b]; break;
        case Op::subtract: *out = frame[step.a] - frame[step.b]; break;
        case Op::multiply: *out = frame[step.a] * frame[step.b]; break;
        case Op::divide: *out = frame[step.a] / frame[step.b]; break;
        case Op::multiply_add: *out = frame[step.c] + frame[step.a] * frame[step.b]; break;
        case Op::multiply_subtract: *out = frame[step.c] - frame[step.a] * frame[step.b]; break;
        case Op::fade:
          if (frame[step.a] * step.scale < 1 && frame[step.b] < 0) {
            run_across_lanes(step, frame);
          } else {
            *out = 1;
          }
          break;
        default: run_across_lanes(step, frame);
      }
    }
  }
}

}  // namespace hybridfit
