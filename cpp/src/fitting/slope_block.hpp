// Differential learning: compare the balances, at the measured states, with the slopes of the samples.
#pragma once

#include "data/sampled_run.hpp"
#include "fitting/block.hpp"

namespace hybridfit {

/// A function's variables at one time, and what its values should be there.
struct Comparison {
  std::vector<double> variables;  ///< up to the slopes of the inputs
  std::vector<Sample> targets;    ///< `output` is the index of the function's value
};

struct Comparisons {
  std::vector<Comparison> of_balances, of_outputs;
};

/// For each run. Throws StudyError where an unmeasured state or a held interpolation rules them out.
std::vector<Comparisons> find_comparisons(const Dynamics& dynamics, const Member& member,
                                          const std::vector<SampledRun>& runs, const Plugins& plugins);

class SlopeBlock final : public Block {
 public:
  SlopeBlock(const Dynamics& dynamics, const std::vector<const Comparisons*>& runs, std::vector<Role> roles);

  Costs evaluate(const Point& point, double ceiling, Workspace& workspace) override;
  void linearise(const Point& point, Workspace& workspace, RowSink& sink) override;

 private:
  struct Group {
    const Function* function;
    int first_row;
  };
  const Lanes* evaluate_group(int group, const Point& point, Workspace& workspace) const;

  int variables_;
  std::vector<Group> groups_;
  LaneBuffer points_;
  std::vector<int> counting_;
};

}  // namespace hybridfit
