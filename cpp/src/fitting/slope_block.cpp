#include "fitting/slope_block.hpp"

#include <algorithm>
#include <numeric>

namespace hybridfit {
namespace {

using Kind = std::vector<Comparison> Comparisons::*;

int most(const std::vector<const Comparisons*>& runs, Kind kind) {
  int count = 0;
  for (const Comparisons* run : runs) count = std::max(count, length(run->*kind));
  return count;
}

}  // namespace

SlopeBlock::SlopeBlock(const Dynamics& dynamics, const std::vector<const Comparisons*>& runs,
                       std::vector<Role> roles)
    : Block(dynamics, std::move(roles),
            most(runs, &Comparisons::of_balances) * dynamics.balances.size() +
                most(runs, &Comparisons::of_outputs) * dynamics.outputs.size(),
            most(runs, &Comparisons::of_balances) > 0 ? dynamics.balances.size() : dynamics.outputs.size()),
      variables_(dynamics.equations.layout.before),
      counting_(std::max(dynamics.balances.size(), dynamics.outputs.size())) {
  std::iota(counting_.begin(), counting_.end(), 0);
  int row = 0;
  for (const auto& [kind, function] : {std::pair{&Comparisons::of_balances, &dynamics.balances},
                                       {&Comparisons::of_outputs, &dynamics.outputs}}) {
    for (int k = 0, count = most(runs, kind); k < count; ++k, row += function->size()) {
      groups_.push_back({function, row});
      Lanes* point = room(points_, groups_.size() * variables_) + (groups_.size() - 1) * variables_;
      for (int l = 0; l < length(runs); ++l) {
        if (k >= length(runs[l]->*kind)) continue;
        const Comparison& comparison = (runs[l]->*kind)[k];
        for (int v = 0; v < variables_; ++v) point[v][l] = comparison.variables[v];
        for (const Sample& target : comparison.targets)
          add_target(row + target.output, l, target.value, target.sigma);
      }
    }
  }
  finish_targets();
}

const Lanes* SlopeBlock::evaluate_group(int group, const Point& point, Workspace& workspace) const {
  if (workspace.team) workspace.team->check();
  Lanes* frame = workspace.frame.data();
  std::copy_n(&points_[group * variables_], variables_, frame);
  dynamics_.set_parameters(point.coefficients.parameters, frame);
  groups_[group].function->evaluate(frame, point.coefficients.weights);
  return frame;
}

Costs SlopeBlock::evaluate(const Point& point, double, Workspace& workspace) {
  Lanes squares = Lanes::Zero();
  for (int g = 0; g < length(groups_); ++g) {
    const Lanes* frame = evaluate_group(g, point, workspace);
    const auto [function, first_row] = groups_[g];
    for (int i = 0; i < function->size(); ++i) squares += compare(first_row + i, function->value(frame, i));
  }
  return total(squares);
}

void SlopeBlock::linearise(const Point& point, Workspace& workspace, RowSink& sink) {
  for (int g = 0; g < length(groups_); ++g) {
    const auto [function, first_row] = groups_[g];
    if (!has_training_rows(first_row, function->size())) continue;
    workspace.trace.clear();
    Lanes* record = workspace.trace.at(workspace.trace.reserve(function->record_size()));
    function->record(evaluate_group(g, point, workspace), record);
    Lanes* slopes = room(workspace.output_slopes, columns_ * function->size());
    differentiate(*function, record, point, workspace, slopes);
    send(first_row, slopes, function->size(), std::span(counting_).first(function->size()), workspace, sink);
  }
}

}  // namespace hybridfit
