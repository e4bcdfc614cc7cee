// Eight rough fits of the same runs at once, one in each lane. Each is a Levenberg-Marquardt descent of its
// own, and can be replaced by another at any time. A single run would otherwise leave seven lanes idle.
#pragma once

#include <array>
#include <deque>

#include "data/sampled_run.hpp"
#include "simulation/trajectory_batch.hpp"

namespace hybridfit {

class LaneFits {
 public:
  /// The unknowns have kLanes runs, which stand for the fits, and only blocks of runs. Each sample counts by
  /// its sigma.
  LaneFits(const Dynamics& dynamics, const Unknowns& unknowns, std::span<const SampledRun> runs,
           const Stepping& stepping, const Team& team);

  struct Fit {
    Vector values;
    double cost = kInfinity;
    Vector trial{}, gradient{};
    Eigen::MatrixXd curvature{};
    double damping = 0, expected_gain = 0;
  };
  const Fit& operator[](int lane) const { return fits_[lane]; }
  void begin(int lane, const Vector& values) { fits_[lane] = {.values = values, .trial = values}; }
  /// Each fit tries one step, and takes it if it gains.
  void advance();

 private:
  struct Target {
    const Sample* sample;
    int row;

    Lanes residual(const Lanes& predicted) const {
      return predicted.unaryExpr([&](double value) { return sample->miss(value) / sample->sigma; });
    }
  };
  /// The cost of each lane's trial; infinite once it is past the ceiling.
  Lanes try_all(const Lanes& ceilings);
  void linearise(const Lanes& lanes);
  void choose_trial(Fit& fit) const;

  const Unknowns& unknowns_;
  std::deque<TrajectoryBatch> batches_;  ///< one for each run
  std::vector<std::vector<Target>> targets_;
  Workspace workspace_;
  DecodedNumbers numbers_;
  Vector lower_, upper_;
  std::array<Fit, kLanes> fits_;
};

}  // namespace hybridfit
