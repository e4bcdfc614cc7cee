// A tape is a list of instructions on a frame of lane vectors. Equations, networks and plugins all run as
// tapes.
#pragma once

#include <span>
#include <vector>

#include "support/lanes.hpp"

namespace hybridfit {

enum class Op : int {
  constant,  // offset
  variable,
  named,   // a, under a name that `offset` numbers; only in Equations::named
  affine,  // a * scale + offset
  add,
  subtract,
  multiply,
  divide,
  power,
  exp,
  log,
  sqrt,
  abs,
  sin,
  cos,
  tanh,
  sigmoid,
  softplus,
  expm1,
  log1p,
  tan,
  atan,
  sinh,
  cosh,
  erf,
  min,
  max,
  less,  // comparisons give 1 or 0
  less_equal,
  equal,
  where,             // a ? b : c
  one_minus_square,  // the slope of tanh
  fade,        // 1, but where b < 0 it falls smoothly to 0 as a * scale falls from 1 to 0, unless a < offset
  fade_slope,  // its slope in a
  multiply_add,       // c + a * b; this and the rest are only found in tapes
  multiply_subtract,  // c - a * b
  layer,              // a network layer on `b` slots from `a`, with the weights from index `c`
};

struct Instruction {
  Op op = Op::constant;
  int count = 1;  ///< the number of neighbouring slots that it works on
  int result = 0, a = -1, b = -1, c = -1;
  double scale = 0, offset = 0;
};

using Tape = std::vector<Instruction>;

void run(std::span<const Instruction> tape, Lanes* frame, const double* weights = nullptr);

}  // namespace hybridfit
