// The members of an ensemble, taken together.
#pragma once

#include <functional>
#include <span>

#include "prediction/initial_values.hpp"
#include "simulation/tabulate.hpp"

namespace hybridfit {

/// The mean and spread of some members' tables of one run.
struct MemberMean {
  void add(const Table& table);

  /// Over the members that did not diverge. If all did, this is the table of the one that came furthest.
  Table mean;
  Eigen::ArrayXXd squares;  ///< of the gaps to the mean
  int members = 0;
  std::string scaler_fault;  ///< the first that any table has

  double variance(int row, int column) const {
    return members > 1 ? squares(row, column) / (members - 1) : 0;
  }
};

/// One member that runs away would drag the mean with it long before it overflows, so it counts as diverged
/// once its peak is past this. A peak is the largest state, in units of its size. They are reordered.
double runaway_peak(std::span<double> peaks);

/// Row by row, the mean of the members that did not train on a run's samples of that time.
class HeldOutMean {
 public:
  /// Takes those rows of a member's table, if it has any.
  void add(const Member& member, const std::string& run, const std::vector<double>& times,
           const Table& table);
  bool empty() const { return members_.size() == 0; }
  bool has(int row) const { return !empty() && members_[row] > 0; }
  /// NaN in a row that no member has.
  double at(int row, int column) const { return has(row) ? sums_(row, column) / members_[row] : kMissing; }

 private:
  Eigen::ArrayXXd sums_;
  Eigen::ArrayXd members_;
};

struct PredictedRun {
  std::vector<double> times;  ///< of the rows
  MemberMean all;
  HeldOutMean held_out;
  InitialValues initial;
  Eigen::ArrayXXd run_variance;   ///< by row and output, or empty
  std::string outliers, unusual;  ///< what a forecast has to say, if anything

  int row_at(double time) const {
    return static_cast<int>(std::ranges::lower_bound(times, time) - times.begin());
  }
  /// Of the true value of an output, whose first column is `outputs`, around the prediction.
  double variance(int row, int outputs, int output) const {
    return all.variance(row, outputs + output) + (run_variance.size() ? run_variance(row, output) : 0);
  }
};

struct PredictionTask {
  std::vector<const Schedule*> runs;
  std::function<std::vector<double>(int run)> times;  ///< ascending; it may be called on any thread
  Stepping stepping;
  int threads = 0;
  Progress progress{};
};

/// It may be called on any thread, for different runs at once.
using TakeRun = std::function<void(int run, PredictedRun&&)>;

/// Simulates each run with every member.
void predict_runs(const Ensemble& ensemble, const PredictionTask& task, const TakeRun& take);

}  // namespace hybridfit
