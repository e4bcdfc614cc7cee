#include "simulation/point_batch.hpp"

#include <algorithm>

namespace hybridfit {

PointBatch::PointBatch(const Dynamics& dynamics, const Unknowns& unknowns,
                       const std::vector<const RunPoints*>& runs)
    : Batch(dynamics, unknowns, 0),
      variables_(dynamics.equations.layout.before),
      sources_(counting(widest_group())) {
  int row = 0;
  for (const auto& [kind, function] : {std::pair{&RunPoints::of_balances, &dynamics.balances},
                                       {&RunPoints::of_outputs, &dynamics.outputs}}) {
    first_output_row_ = row;
    int count = 0;
    for (const RunPoints* run : runs) count = std::max(count, length(run->*kind));
    for (int k = 0; k < count; ++k, row += function->size()) {
      groups_.push_back({function, row});
      Lanes* point = room(points_, groups_.size() * variables_) + (groups_.size() - 1) * variables_;
      for (int l = 0; l < length(runs); ++l)
        for (int v = 0; v < variables_ && k < length(runs[l]->*kind); ++v)
          point[v][l] = (runs[l]->*kind)[k][v];
    }
  }
  room(values_, row);
}

const Lanes* PointBatch::evaluate_group(int group, const Numbers& numbers, Workspace& workspace) const {
  if (workspace.team) workspace.team->check();
  Lanes* frame = workspace.frame.data();
  std::copy_n(&points_[group * variables_], variables_, frame);
  numbers.write_coefficients(dynamics_.equations.layout, frame);
  groups_[group].function->evaluate(frame, numbers.weights);
  return frame;
}

void PointBatch::evaluate(const DecodedNumbers& numbers, Workspace& workspace,
                          const std::function<bool(int)>& go_on) {
  for (int g = 0; g < length(groups_); ++g) {
    const Lanes* frame = evaluate_group(g, numbers, workspace);
    const auto [function, first_row] = groups_[g];
    for (int i = 0; i < function->size(); ++i) values_[first_row + i] = function->value(frame, i);
  }
  go_on(rows());
}

void PointBatch::differentiate(const DecodedNumbers& numbers, const Lanes* wanted, Workspace& workspace,
                               const RowSink& sink) {
  for (int g = 0; g < length(groups_); ++g) {
    const auto [function, first_row] = groups_[g];
    if (!any_wanted(wanted, first_row, function->size())) continue;
    workspace.trace.clear();
    Lanes* record = workspace.trace.at(workspace.trace.reserve(function->record_size()));
    function->record(evaluate_group(g, numbers, workspace), record);
    sink({first_row, differentiate_function(*function, record, numbers, workspace), function->size(),
          std::span(sources_).first(function->size())});
  }
}

}  // namespace hybridfit
