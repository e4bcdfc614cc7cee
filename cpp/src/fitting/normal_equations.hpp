// J'J and J'r, gathered batch by batch without ever holding J.
//
// The gradient J'r decides where a fit ends, so it is exact and in float64. The curvature J'J only steers the
// steps. For a network it is kept in float32, and where rows far outnumber the unknowns they are first added
// up in groups with random signs (a count sketch), which leaves J'J unchanged on average.
#pragma once

#include <cstdint>
#include <memory>

#include "simulation/batch.hpp"

namespace hybridfit {

/// A batch with what turns its rows into those of a least-squares problem.
struct WeightedBatch {
  std::unique_ptr<Batch> batch;
  std::vector<int> runs;
  std::vector<int> owners;  ///< the runs whose unknowns the lanes have
  int training_lanes = 0;   ///< they come first
  DecodedNumbers numbers{};
  LaneBuffer weights{};    ///< 1 / sigma of each row; 0 where a lane has no such row
  LaneBuffer residuals{};  ///< times the weights
  double link_slope = 0;   ///< in a chain: of a gap's residual, by the unknown of the next run
};

class NormalEquations {
 public:
  /// With `exact`, the curvature is in float64 and from all rows.
  static std::unique_ptr<NormalEquations> make(const Unknowns& unknowns, bool exact);
  virtual ~NormalEquations() = default;

  /// Starts a new sum, to which up to `seats` threads contribute at a time. `rows` counts lane vectors.
  virtual void reset(int seats, long rows) = 0;
  /// Takes in a batch's rows. Different seats may work at the same time.
  virtual void take(int seat, WeightedBatch& batch, Workspace& workspace, std::uint64_t seed) = 0;
  /// Adds what a seat took in to the sum. Doing so in the order of the batches makes it the same on any
  /// number of threads.
  virtual void collect(int seat, const WeightedBatch& batch) = 0;

  virtual Vector curvature_diagonal() const = 0;
  /// Factorises J'J + diag(shift). False if that is not positive definite.
  virtual bool factorise(const Vector& shift) = 0;
  /// These three work with the factorised matrix.
  virtual void solve(Vector& vector) = 0;
  virtual Vector inverse_diagonal() = 0;
  virtual double log_determinant() const = 0;

  Vector gradient;
};

}  // namespace hybridfit
