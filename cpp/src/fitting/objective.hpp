// A weighted least-squares problem: the differentiable model against the observations of some runs.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "fitting/normal_equations.hpp"
#include "observation/noise_model.hpp"
#include "observation/slopes.hpp"
#include "support/random.hpp"

namespace hybridfit {

/// The runs of a fit, as ascending indices into all runs.
struct Split {
  struct Stretch {
    double from, to;
  };

  std::vector<int> train, valid;
  /// By run, unless empty: the ascending times [from, to) whose samples validate in place of training. No
  /// others then validate.
  std::vector<std::vector<Stretch>> stretches{};

  /// Those of a run that touch [from, to].
  std::span<const Stretch> stretches_of(int run, double from = -kInfinity, double to = kInfinity) const;
};

struct Position {
  Unknowns unknowns;
  Vector values;
};

struct Accuracy {
  Stepping stepping;
  bool all_rows = true;  ///< or only the corners of the inputs
  bool traced = true;    ///< false saves work where the Jacobian is seldom asked for
};

/// How the runs of a chain hold together. Each should begin where the one before it ends, but for a pull
/// towards an anchor.
struct Joints {
  double weight = 1;  ///< of the square of a gap, in units of the unknowns
  double pull = 0;    ///< the share of the way to the anchor; below 1
  Vector anchors{};   ///< values of the unknowns; NaN where there is none
};

struct Evaluation {
  double cost = kInfinity;  ///< the weighted squares of the training runs' residuals
  double train_error = kInfinity, valid_error = kInfinity;  ///< root mean squares, in units of sigma
};

/// At first, each sample counts by its sigma.
class Objective {
 public:
  /// Sensitivity learning: the simulated runs against their samples.
  Objective(const Dynamics& dynamics, const Unknowns& unknowns, std::span<const SampledRun> runs,
            const Split& split, const Accuracy& accuracy, const Team* team);
  /// Differential learning: the balances against the slopes of the samples.
  Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<RunSlopes>& runs,
            const Split& split, const Team* team);
  Objective(const Objective&) = delete;

  /// Once the cost is past `ceiling`, all may be given as infinity. So it is where a training run diverges.
  Evaluation evaluate(const Vector& values, double ceiling = kInfinity);
  /// These work at the point of the last evaluation, whose cost must be finite.
  void linearise(NormalEquations& sums, Random& random);
  /// Gives the observations new weights, and returns the cost with those.
  double weigh(const NoiseModel& noise);
  /// It holds from the next evaluation or weighing on.
  void set_joints(Joints joints) { joints_ = std::move(joints); }
  /// Of each training residual with the one before it in its run and output.
  double serial_correlation() const;

  const Unknowns& unknowns() const { return unknowns_; }
  const std::vector<Observation>& observations() const { return observations_; }
  /// The number of training samples, and of gaps in a chain.
  double samples() const { return samples_; }
  bool simulates() const { return !runs_.empty(); }
  const Accuracy& accuracy() const { return accuracy_; }
  void set_accuracy(const Accuracy& accuracy);
  /// With the weights and residuals of their rows brought up to date.
  std::span<WeightedBatch> training_batches();

 private:
  struct Sums {
    double cost = 0, train = 0, valid = 0;
  };

  /// Training runs come first, and runs of similar size share a batch, so that few lanes are idle.
  template <class Size, class Fill>
  void make_batches(const Split& split, const Size& size, const Fill& fill);
  std::vector<RunView> views_of(const std::vector<int>& runs) const;
  std::span<Observation> observations_of(int batch);
  Sums evaluate_batch(int batch, double ceiling, Workspace& workspace);
  /// Calls `see(row, lane, weight, gap)` for each state of each run that is continued. The gap is in terms of
  /// the run's end.
  template <class See>
  void for_each_gap(const WeightedBatch& part, const See& see) const;
  double cost_of_gaps(const WeightedBatch& part) const;
  /// How many batches to work on at a time.
  int seats(int batches);

  const Dynamics& dynamics_;
  const Unknowns& unknowns_;
  std::span<const SampledRun> runs_;
  Accuracy accuracy_;
  const Team* team_;
  std::vector<WeightedBatch> batches_;
  std::vector<Observation> observations_;  ///< batch by batch, then row by row
  std::vector<std::size_t> firsts_ = {0};  ///< of each batch's observations
  int training_batches_ = 0;
  long training_rows_ = 0;
  double samples_ = 0;
  Joints joints_;
  Sums counts_;  ///< of the samples in each error
  std::deque<Workspace> workspaces_;
  std::vector<Sums> sums_;
  Vector values_;
};

}  // namespace hybridfit
