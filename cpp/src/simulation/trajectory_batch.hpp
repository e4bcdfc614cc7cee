// The outputs along simulated runs.
#pragma once

#include "simulation/batch.hpp"

namespace hybridfit {

/// The rows are the outputs at each run's first reported stop, then those at its second, and so on. Where the
/// unknowns form a chain, the states at the end of each run come last.
class TrajectoryBatch final : public Batch {
 public:
  /// An evaluation keeps what its derivative needs, if that is at most `trace_bytes`. Otherwise the
  /// derivative simulates again.
  TrajectoryBatch(const Dynamics& dynamics, const Unknowns& unknowns, std::vector<RunView> runs,
                  const Stepping& stepping, std::size_t trace_bytes);

  /// The grids must report the same times as before.
  void set_steps(std::vector<RunView> runs, const Stepping& stepping) {
    runs_ = std::move(runs), stepping_ = stepping;
  }

  void evaluate(const DecodedNumbers& numbers, Workspace& workspace,
                const std::function<bool(int)>& go_on) override;
  void differentiate(const DecodedNumbers& numbers, const Lanes* wanted, Workspace& workspace,
                     const RowSink& sink) override;

 private:
  /// A reported stop in the trace.
  struct Mark {
    int entries;         ///< before it
    std::size_t record;  ///< of the outputs there
    Lanes time;
  };

  std::vector<RunView> controlled_runs(const DecodedNumbers& numbers);
  void simulate(const DecodedNumbers& numbers, Workspace& workspace, Trace* trace,
                const std::function<bool(int)>& go_on);
  void take_differences(const DecodedNumbers& numbers, Workspace& workspace);
  void extend(const Numbers& numbers, const Trace& trace, int first, int last, const Lanes& time,
              Workspace& workspace) const;
  void credit_controls(const Lanes& time, int directions, Lanes* slopes) const;

  int output_rows_;
  std::vector<RunView> runs_;
  Stepping stepping_;
  std::size_t trace_bytes_;
  /// Of each output: a state, or its own index if some output is not just a state.
  std::vector<int> sources_;
  bool outputs_are_states_ = true;
  std::vector<Schedule> controlled_;
  Trace trace_;
  std::vector<Mark> marks_;
  std::vector<int> switching_;  ///< the blocks whose columns come from differences
  LaneBuffer differences_;      ///< by switching block and row
};

}  // namespace hybridfit
