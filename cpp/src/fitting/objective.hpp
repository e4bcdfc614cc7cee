// The least-squares problem of one boot.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "fitting/normal_equations.hpp"
#include "fitting/slope_block.hpp"
#include "fitting/trajectory_block.hpp"
#include "support/random.hpp"

namespace hybridfit {

/// The runs of a fit, as indices into all runs.
struct Split {
  std::vector<int> train, valid;

  int twins = 0;  ///< copies of each training run with nudged starts, which share its weight
};

class Objective {
 public:
  /// Sensitivity learning. `sigmas` replace those of the samples, for each output that has one above 0.
  Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<SampledRun>& runs,
            const Split& split, const Accuracy& accuracy, const Team* team,
            const std::vector<double>& sigmas = {});
  /// Differential learning.
  Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<Comparisons>& runs,
            const Split& split, const Team* team);
  Objective(const Objective&) = delete;

  /// Once the training cost is past `ceiling`, both costs may be given as infinity.
  Costs evaluate(const Vector& values, double ceiling = kInfinity);
  /// Both work at the point of the last evaluation, whose training cost must be finite.
  void linearise(NormalEquations& sums, Random& random);
  void linearise(RowSink& sink, const std::function<void(const Block&)>& before_each_block);

  const Unknowns& unknowns() const { return unknowns_; }
  const Costs& counts() const { return counts_; }
  /// Root mean squares.
  Costs errors(const Costs& costs) const;
  /// Of neighbouring training residuals, at the last evaluation.
  double serial_correlation() const;
  /// The residuals of the last evaluation, in an order that depends only on the runs.
  Eigen::ArrayXd residuals() const;

  Accuracy accuracy;  ///< of the simulations from now on

 private:
  /// Training runs come first, and runs of similar size share a block, so that few lanes are idle.
  template <class Size, class MakeBlock>
  void make_blocks(const Split& split, const Size& size, const MakeBlock& make_block);
  /// How many blocks to work on at a time.
  int seats(int blocks);

  const Dynamics& dynamics_;
  const Unknowns& unknowns_;
  const Team* team_;
  std::vector<std::unique_ptr<Block>> blocks_;
  int training_blocks_ = 0;
  long training_rows_ = 0;
  std::deque<Workspace> workspaces_;
  std::vector<Costs> block_costs_;
  Costs counts_;
  Vector values_;
  Point point_;
};

}  // namespace hybridfit
