// Sensitivity learning: simulate each run, and compare with its samples.
#pragma once

#include "data/sampled_run.hpp"
#include "fitting/block.hpp"

namespace hybridfit {

struct Accuracy {
  Stepping stepping;
  bool all_rows = true;  ///< or only the corners of the inputs
  double nudge = 0;      ///< of a twin's starting states, as a share of their values
  bool traced = true;    ///< false saves work where the Jacobian is never asked for
};

class TrajectoryBlock final : public Block {
 public:
  /// `accuracy` is read at each evaluation. `sigmas` replace those of the samples, for each output that has
  /// one above 0. A block whose trace is larger than `trace_bytes` simulates again when it is linearised.
  TrajectoryBlock(const Dynamics& dynamics, std::vector<const SampledRun*> runs, std::vector<Role> roles,
                  const Accuracy& accuracy, const std::vector<double>& sigmas, std::size_t trace_bytes);

  Costs evaluate(const Point& point, double ceiling, Workspace& workspace) override;
  void linearise(const Point& point, Workspace& workspace, RowSink& sink) override;

 private:
  /// A sampled time in the trace.
  struct Mark {
    int entries;         ///< before it
    std::size_t record;  ///< of the outputs there
  };

  Costs simulate(const Point& point, double ceiling, Workspace& workspace, Trace* trace);
  void take_differences(const Point& point, Workspace& workspace);
  void extend(const Point& point, const Trace& trace, int first, int last, Workspace& workspace) const;

  std::vector<const SampledRun*> runs_;
  const Accuracy& accuracy_;
  std::size_t trace_bytes_;
  std::vector<int>
      sources_;  ///< of each output: a state, or its own index if some output is not just a state
  bool outputs_are_states_ = true;
  LaneBuffer nudges_;  ///< for each state: -1, 0 or 1
  Trace trace_;
  bool keeps_trace_;
  std::vector<Mark> marks_;
  LaneBuffer differences_;  ///< by switching parameter and row
};

}  // namespace hybridfit
