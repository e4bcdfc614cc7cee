// The differentiable model: values of up to eight runs, and their Jacobian by the unknowns. The Jacobian is
// never held; its rows go to a sink as they are found.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "simulation/blocks.hpp"
#include "solver/solver.hpp"
#include "solver/sweep.hpp"

namespace hybridfit {

/// Where the derivative by each quantity stands: the free weights, the dynamics' coefficients, the initial
/// states that have a block, and the controls.
struct Columns {
  Columns(const Dynamics& dynamics, const Unknowns& unknowns);

  int weights = 0, initial = 0, controls = 0, size = 0;  ///< where each kind ends or begins
  std::vector<int> initial_states;
  std::vector<int> of_blocks,
      of_controlled;  ///< the column of each block's quantity, and each control's variable
};

/// Some neighbouring rows in each lane. Row `first + r` has slopes[column * stride + sources[r]] in a column.
struct JacobianRows {
  int first;
  const Lanes* slopes;
  int stride;
  std::span<const int> sources;
};

using RowSink = std::function<void(const JacobianRows&)>;

/// The scratch memory of one thread.
struct Workspace {
  Workspace(const Dynamics& dynamics, const Team* team)
      : solver(dynamics, team), sweep(dynamics), frame(dynamics.make_frame()), team(team) {}

  Solver solver;
  Sweep sweep;
  Trace trace;
  LaneBuffer frame, sensitivities, direct, output_slopes, seeds;
  const Team* team;
};

class Batch {
 public:
  virtual ~Batch() = default;

  /// Fills in `values`, which are NaN in a lane that has diverged. After each group of rows it calls `go_on`
  /// with the number of rows done, and stops if that gives false.
  virtual void evaluate(const DecodedNumbers& numbers, Workspace& workspace,
                        const std::function<bool(int rows)>& go_on) = 0;
  /// At the numbers of the last evaluation. Rows whose entry of `wanted` is 0 in all lanes may be left out.
  virtual void differentiate(const DecodedNumbers& numbers, const Lanes* wanted, Workspace& workspace,
                             const RowSink& sink) = 0;

  const LaneBuffer& values() const { return values_; }
  int rows() const { return length(values_); }
  /// The most rows that are sent at once.
  int widest_group() const { return std::max(dynamics_.balances.size(), dynamics_.outputs.size()); }
  const Columns& columns() const { return columns_; }

 protected:
  Batch(const Dynamics& dynamics, const Unknowns& unknowns, int rows);

  /// Differentiates one evaluation of a function: by the states, which is left in the sweep's adjoints, and
  /// directly by all columns.
  Lanes* differentiate_function(const Function& function, const Lanes* record, const Numbers& numbers,
                                Workspace& workspace) const;
  static bool any_wanted(const Lanes* wanted, int first, int count);

  const Dynamics& dynamics_;
  const Unknowns& unknowns_;
  Columns columns_;
  LaneBuffer values_;
};

}  // namespace hybridfit
