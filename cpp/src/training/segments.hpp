// Multiple shooting. A simulation that is out of step with a long record says nothing about how to mend the
// model. So the record is first fitted in short segments, each from a state of its own. The gaps between them
// count ever more, until they close.
#pragma once

#include "data/run_set.hpp"
#include "fitting/objective.hpp"
#include "training/strategy.hpp"

namespace hybridfit {

/// For each run, the indices of the sampled times at which it is cut, its first and last included.
using Cuts = std::vector<std::vector<int>>;

/// Only long runs are cut. Empty if there is none.
Cuts find_cuts(const Equations& equations, const RunSet& data, const Strategy& strategy);

class Segments {
 public:
  /// Of the runs that the split trains on. A segment begins at the samples of the measured states, and where
  /// this member's simulation of the one before leaves the others.
  Segments(const RunSet& data, const Cuts& cuts, const Split& split, const Dynamics& dynamics,
           const Member& member, const Stepping& stepping);

  const std::vector<SampledRun>& runs() const { return runs_; }
  const Split& split() const { return split_; }

  /// The shared unknowns of a fit of the whole runs, and each segment's initial states, as a chain.
  Position position(const Position& whole) const;
  /// The position's values where they come from samples, and else NaN.
  Vector anchors(const Position& position) const;
  /// The values of a fit of the whole runs, with the shared ones and each run's initial values from a fit of
  /// the segments.
  Vector for_whole_runs(const Position& fitted, Position whole) const;

 private:
  struct Place {
    int run;
    bool first;
    std::vector<bool> sampled;  ///< by state
  };

  const Equations& equations_;
  std::vector<StateScale> scales_;
  std::vector<Place> places_;
  std::vector<SampledRun> runs_;
  Split split_;
};

}  // namespace hybridfit
