// J'J and J'r, gathered block by block without ever holding J.
//
// The gradient J'r decides where a fit ends, so it is exact and in float64. The curvature J'J only steers the
// steps. For a network it is kept in float32, and where rows far outnumber the unknowns they are first added
// up in groups with random signs (a count sketch), which leaves J'J unchanged on average.
#pragma once

#include <cstdint>
#include <memory>

#include "fitting/block.hpp"

namespace hybridfit {

class NormalEquations {
 public:
  /// With `exact`, the curvature is in float64 and from all rows.
  static std::unique_ptr<NormalEquations> make(const Unknowns& unknowns, bool exact);
  virtual ~NormalEquations() = default;

  /// Starts a new sum, to which up to `seats` threads contribute at a time. `rows` counts lane vectors.
  virtual void reset(int seats, long rows) = 0;
  /// Takes in a block's rows. Different seats may work at the same time.
  virtual void take(int seat, Block& block, const Point& point, Workspace& workspace, std::uint64_t seed) = 0;
  /// Adds what a seat took in to the sum. Doing so in the order of the blocks makes it the same on any number
  /// of threads.
  virtual void collect(int seat, const Block& block) = 0;

  virtual Vector curvature_diagonal() const = 0;
  /// Factorises J'J + diag(shift). False if that is not positive definite.
  virtual bool factorise(const Vector& shift) = 0;
  virtual void solve(Vector& vector) = 0;
  /// Of the inverse of the factorised matrix.
  virtual Vector inverse_diagonal() = 0;

  Vector gradient;
};

}  // namespace hybridfit
