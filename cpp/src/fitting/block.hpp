// The residuals of up to eight runs, and their rows of the Jacobian.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "data/samples.hpp"
#include "fitting/unknowns.hpp"
#include "solver/sweep.hpp"

namespace hybridfit {

/// Some rows of the Jacobian in each lane. Row r, column c is weights[r] * slopes[c * stride + sources[r]].
/// The columns are the weights, the parameters, and the fitted starts of the lane's own run.
struct JacobianRows {
  const Lanes* slopes;
  int stride;
  std::span<const int> sources;
  const Lanes* weights;  ///< 0 where a lane has no such row
  const Lanes* residuals;
};

struct RowSink {
  virtual ~RowSink() = default;
  virtual void add(const JacobianRows& rows) = 0;
};

/// The scratch memory of one thread.
struct Workspace {
  Workspace(const Dynamics& dynamics, const Team* team)
      : solver(dynamics, team), sweep(dynamics), frame(dynamics.make_frame()), team(team) {}

  Solver solver;
  Sweep sweep;
  Trace trace;
  LaneBuffer frame, sensitivities, direct, output_slopes, seeds, weights;
  const Team* team;
};

/// What a run is to one fit.
struct Role {
  int train = -1;  ///< its number among the training runs, if it is one
  bool valid = false;
  double share = 1;  ///< of the run's weight
  int twin = 0;      ///< above 0 for a copy whose start is nudged
};

/// Sums of squared residuals.
struct Costs {
  double train = 0, valid = 0;
};

class Block {
 public:
  virtual ~Block() = default;

  /// A run that diverges costs infinity. Once the training cost is past `ceiling`, that may be given at once.
  virtual Costs evaluate(const Point& point, double ceiling, Workspace& workspace) = 0;
  /// At the point of the last evaluation.
  virtual void linearise(const Point& point, Workspace& workspace, RowSink& sink) = 0;

  const std::vector<Role>& roles() const { return roles_; }
  bool trains() const { return any(train_); }
  /// They come first.
  int training_lanes() const { return static_cast<int>(train_.sum()); }
  /// The number of samples in the training runs and in the validation runs.
  const Costs& counts() const { return counts_; }
  const LaneBuffer& residuals() const { return residuals_; }
  /// Over the training runs: the sums of each residual times the one before it in its output, and of their
  /// squares.
  std::pair<double, double> serial_products() const;
  /// The number of lane vectors of rows.
  int rows() const { return length(targets_); }
  /// The most rows that are sent at once.
  int widest_group() const { return std::max(dynamics_.balances.size(), dynamics_.outputs.size()); }

 protected:
  /// The rows go round `series` quantities, time after time.
  Block(const Dynamics& dynamics, std::vector<Role> roles, int rows, int series);

  /// Replicates become one row at their weighted mean, with their scatter as a constant cost.
  void add_target(int row, int lane, double value, double sigma);
  void finish_targets();
  /// Sets a row's residuals, and returns their squares.
  Lanes compare(int row, const Lanes& values) {
    residuals_[row] = choose(weights_[row], (values - targets_[row]) * weights_[row], Lanes::Zero());
    return residuals_[row].square();
  }
  Lanes unweighted_residual(int row) const {
    return choose(weights_[row], residuals_[row] / weights_[row], Lanes::Zero());
  }
  Costs total(const Lanes& squares) const;
  bool has_training_rows(int first, int count) const;
  void send(int first_row, const Lanes* slopes, int stride, std::span<const int> sources,
            Workspace& workspace, RowSink& sink) const;
  /// Differentiates a function's values: in the states (left in the sweep's adjoints), and in the shared
  /// unknowns.
  void differentiate(const Function& function, const Lanes* record, const Point& point, Workspace& workspace,
                     Lanes* slopes) const;
  void convert_parameter_slopes(const Point& point, int directions, Lanes* slopes) const;

  const Dynamics& dynamics_;
  int columns_;
  std::vector<Role> roles_;
  Lanes train_ = Lanes::Zero(), valid_ = Lanes::Zero();

 private:
  int series_;
  LaneBuffer targets_, weights_, residuals_;
  Lanes scatter_ = Lanes::Zero();
  Costs counts_;
};

}  // namespace hybridfit
