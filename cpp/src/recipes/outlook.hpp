// What a model expects of a run whose recipe is varied, with exact derivatives by the varied values.
//
// Each member simulates the typical run in its first lane. The other seven lanes hold runs that depart from
// it in one way each. The variance between runs is a sum of squared gaps between lanes, so it has an exact
// gradient without any second derivative, and costs no further simulation.
#pragma once

#include <memory>
#include <vector>

#include "recipes/departures.hpp"
#include "simulation/trajectory_batch.hpp"

namespace hybridfit {

/// Each row holds a number, and then its derivatives by the varied values, if those were asked for.
using Sloped = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// All is NaN where every member diverges.
struct Prospects {
  Sloped means;       ///< by time and term
  Sloped deviations;  ///< likewise: the standard deviation of a new run's true value
  /// For each time, three ways to leave the domain, which are below 0 inside it: by the network's inputs, by
  /// the range of a state, and by a state that is held at 0 on a guess.
  Sloped excess;
  /// Independent parts of what the model does not know about the first term at the last time.
  Sloped doubts;
};

class Outlook {
 public:
  /// It follows the model's last `terms` terms. The varied values are the changes by the controls, and then
  /// the initial values of the `states`. The ensemble must outlive it.
  Outlook(const Ensemble& ensemble, int terms, Schedule schedule, std::vector<Control> controls,
          std::vector<int> states);
  Outlook(const Outlook&) = delete;

  /// The times ascend from the run's start, and include those of the controls.
  void watch(const std::vector<double>& times, double tolerance);
  Prospects evaluate(const Vector& values);
  /// At the values of the last evaluation.
  Prospects differentiate();

 private:
  /// One member, with the departures in its lanes.
  struct Trial {
    int member = 0;
    DecodedNumbers numbers{};
    std::array<std::vector<double>, kLanes> initial{};
    Lanes weights = Lanes::Zero();    ///< of each lane's squared gap to the first
    Lanes learnable = Lanes::Zero();  ///< a mask
    std::unique_ptr<TrajectoryBatch> batch{};
    bool usable = false;
  };
  struct Sums;

  void depart(Trial& trial, int lane, const Departure& departure, double distance) const;
  void leave_out_runaways();
  void add_rows(int trial, int time, const JacobianRows* slopes, Sums& sums) const;
  Sloped excess_of(const Sloped& means) const;
  Prospects summarise(bool with_slopes);

  const Ensemble& ensemble_;
  int terms_;
  /// Its outputs are the terms, their residual variances, the states and the network's inputs.
  Equations equations_;
  Schedule schedule_;
  Grid grid_;
  int times_ = 0;
  std::vector<int> states_;
  std::vector<double> widenings_;
  Unknowns unknowns_;
  std::vector<Dynamics> dynamics_;
  std::vector<Workspace> workspaces_;
  std::vector<Trial> trials_;
};

}  // namespace hybridfit
