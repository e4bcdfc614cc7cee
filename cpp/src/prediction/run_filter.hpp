// One run, carried forward by all members and corrected by its samples: an extended Kalman filter on its
// states, its parameters and the factors on its rates. Simulator and forecasts are both built on it.
//
// A sample puts all members at the same states. How far they have parted by the next one is the error of the
// model itself, and so the filter's process noise.
#pragma once

#include "observation/miss_trend.hpp"
#include "prediction/probes.hpp"
#include "prediction/run_prior.hpp"

namespace hybridfit {

/// A sample that is given to the filter, and what it made of that.
struct LiveSample {
  int output = 0;
  double value = 0;
  signed char censored = 0;
  double sigma = kMissing;  ///< where the output's sigma needs the data's columns
  double expected = kMissing;
  bool outlier = false;
  bool departs = false;  ///< the run has left its prediction, so the sample before was no outlier either
};

/// All that the filter knows at one time.
struct RunKnowledge {
  Eigen::VectorXd states, changes;
  Belief belief;
};

/// Nothing allocates but the constructor, `knowledge` and the hindsight.
class RunFilter {
 public:
  explicit RunFilter(const Ensemble& ensemble);
  RunFilter(const RunFilter&) = delete;

  /// The run's states count as first samples, unless `initial` says what is known of them.
  void begin(const RunView& run, const InitialValues* initial = nullptr);
  /// Starts one member again. The uncertainty stays as it was.
  void restart_member(int member, const RunView& run);
  /// A parameter has been given a value, so that only its spread between runs is left.
  void forget_parameter(int parameter);
  /// Does something to each solver, such as advancing it.
  template <class Act>
  void for_each_solver(const Act& act) {
    for (Solver& solver : members.solvers) act(solver);
    for (Solver& solver : probes_.solvers()) act(solver);
  }
  /// To be called once they have moved.
  void drop_runaways();
  /// From now on, it only integrates the members.
  void drop_uncertainty();
  bool has_uncertainty() const { return tracks_ != 0; }

  /// Takes on the widths that training found on held-out runs. The first sample does so too.
  void calibrate();
  void observe(double time, std::span<LiveSample> samples, Hindsight* hindsight = nullptr);
  /// These two are for the start, and for just after a sample.
  RunKnowledge knowledge();
  void adopt(const RunKnowledge& knowledge);

  /// Of each state and then each output: the variance of its true value, but for the members' disagreement.
  /// As with that, it is still to be multiplied by the square of `model_factor`.
  const Eigen::VectorXd& run_variances();
  double model_factor(int column) const { return model_factors_[column]; }
  /// By how much the samples have changed each coefficient.
  const Eigen::VectorXd& changes() const { return changes_; }
  /// The coefficient that lies furthest beyond those of the training runs, or -1.
  int strange_coefficient() const;
  bool unusual() const { return departed_ != 0 || strange_coefficient() >= 0; }

  void save(std::vector<double>& memory);
  const double* restore(const RunView& run, const double* memory);

  MemberSolvers members;
  BandShapes bands;

 private:
  template <class Visit>
  void for_each_saved(const Visit& visit);
  bool assumes_spreads() const { return ensemble_.variation.noise.empty() && !ensemble_.has_group_spreads(); }
  double least_variance(int coordinate) const {
    return coordinate < size_ - length(ensemble_.equations.exponents) ? 0 : least_rate_variance_;
  }
  double size_of(int coordinate) const;
  void judge_first_samples(const Schedule& schedule);
  void seed(bool all);
  void add_process_noise(double elapsed);
  void move_to_mean();
  void take(LiveSample& sample, const Eigen::Ref<const Eigen::VectorXd>& slopes, Hindsight* hindsight);
  void widen(const Eigen::Ref<const Eigen::VectorXd>& slopes, double miss);

  const Ensemble& ensemble_;
  const int states_, size_;
  Probes probes_;
  Belief belief_;  ///< at the time when the probes were seeded
  Eigen::VectorXd changes_;
  Eigen::VectorXd usual_;  ///< the variance of each coefficient before any sample
  std::vector<MissTrend> trends_;
  double observed_at_ = 0, tracks_ = 1, calibrated_ = 0, departed_ = 0;

  Eigen::VectorXd model_factors_;
  double common_factor_ = 1, least_rate_variance_ = 0;
  InitialValues initial_;
  Eigen::VectorXd point_, steps_, variances_;
};

}  // namespace hybridfit
