// The balances or the outputs at given states, with no integration.
#pragma once

#include "simulation/batch.hpp"

namespace hybridfit {

/// Each point holds the variables up to the slopes of the inputs.
struct RunPoints {
  std::vector<std::vector<double>> of_balances, of_outputs;
};

/// The rows are the balances at each of their points, and then the outputs at each of theirs.
class PointBatch final : public Batch {
 public:
  PointBatch(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<const RunPoints*>& runs);

  int first_output_row() const { return first_output_row_; }

  void evaluate(const DecodedNumbers& numbers, Workspace& workspace,
                const std::function<bool(int)>& go_on) override;
  void differentiate(const DecodedNumbers& numbers, const Lanes* wanted, Workspace& workspace,
                     const RowSink& sink) override;

 private:
  struct Group {
    const Function* function;
    int first_row;
  };
  const Lanes* evaluate_group(int group, const Numbers& numbers, Workspace& workspace) const;

  int variables_, first_output_row_ = 0;
  std::vector<Group> groups_;
  LaneBuffer points_;
  std::vector<int> sources_;
};

}  // namespace hybridfit
