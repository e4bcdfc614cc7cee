// The exact derivative of a stretch of a simulation, by one backward pass with many adjoints.
//
// Carrying the sensitivities S through every stage would cost (states x weights) for each entry of the
// Jacobian of the balances. The sweep instead finds the stretch's transition T = d end / d start and its
// direct derivative G = d end / d weights, so that S <- T S + G is needed only once for each sample. G is one
// matrix product for each layer, of its deltas and its inputs over all stages.
#pragma once

#include <span>

#include "equations/dynamics.hpp"
#include "solver/stage_matrix.hpp"
#include "solver/trace.hpp"

namespace hybridfit {

class Sweep {
 public:
  explicit Sweep(const Dynamics& dynamics);

  /// Starts with no adjoints pulled. `direct` is to receive G: `directions` lane vectors for each weight, if
  /// `by_weights`, and then for each of the dynamics' coefficients.
  void begin(const double* weights, bool by_weights, int directions, Lanes* direct);
  /// For each state, `directions` lane vectors: set them before the first pull, read them after the last.
  Lanes* adjoints() { return adjoints_.data(); }
  /// Adds the adjoints of a function's values, pulled back to the states.
  void pull_values(const Function& function, const Lanes* record, const Lanes* values);
  /// Pulls the adjoints back through entries [first, last) of a trace.
  void pull_trace(const Trace& trace, int first, int last);
  /// Completes G.
  void finish();

 private:
  void pull_step(const Step& step, const Lanes* records);
  void pull_jump(const Function& function, const Lanes& lanes, const Lanes* record);
  void prepare(const Function& function, const Lanes* record);
  void pull(const Function& function, const Lanes* record, const Lanes* values, Lanes* states);
  void multiply_out();

  const Dynamics& dynamics_;
  int states_, directions_ = 0, weight_columns_ = 0;
  const double* weights_ = nullptr;
  Lanes* direct_ = nullptr;
  StageMatrix matrix_;
  LaneBuffer frame_, adjoints_, seeds_, stage_adjoints_;

  // Evaluations whose share of G is still to be multiplied out. Their records lie evenly spaced, going down.
  LaneBuffer deltas_;
  const Function* pending_function_ = nullptr;
  const Lanes* pending_record_ = nullptr;
  int pending_ = 0;
  bool started_ = false;
};

}  // namespace hybridfit
