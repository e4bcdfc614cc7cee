#include "simulation/batch.hpp"

#include <algorithm>

namespace hybridfit {

Columns::Columns(const Dynamics& dynamics, const Unknowns& unknowns)
    : weights(unknowns.weights()), initial(weights + length(dynamics.coefficients)) {
  const Layout& layout = dynamics.equations.layout;
  const auto place = [](const std::vector<int>& list, int value) {
    return static_cast<int>(std::ranges::find(list, value) - list.begin());
  };
  for (const Block& block : unknowns.blocks())
    if (block.quantity == Quantity::initial_state && !std::ranges::count(initial_states, block.index))
      initial_states.push_back(block.index);
  controls = initial + length(initial_states);
  size = controls + length(unknowns.options().controls);

  const auto of_variable = [&](int variable) { return weights + place(dynamics.coefficients, variable); };
  for (const Control& control : unknowns.options().controls)
    of_controlled.push_back(of_variable(control.variable(layout)));
  for (const Block& block : unknowns.blocks()) {
    switch (block.quantity) {
      case Quantity::parameter: of_blocks.push_back(of_variable(layout.parameters + block.index)); break;
      case Quantity::rate_factor: of_blocks.push_back(of_variable(layout.factors + block.index)); break;
      case Quantity::initial_state: of_blocks.push_back(initial + place(initial_states, block.index)); break;
      case Quantity::bias:
        of_blocks.push_back(weights > 0 ? dynamics.equations.group_biases[block.index] : 0);
        break;
      case Quantity::control: of_blocks.push_back(controls + block.index); break;
    }
  }
}

Batch::Batch(const Dynamics& dynamics, const Unknowns& unknowns, int rows)
    : dynamics_(dynamics), unknowns_(unknowns), columns_(dynamics, unknowns), values_(rows, Lanes::Zero()) {}

Lanes* Batch::differentiate_function(const Function& function, const Lanes* record, const Numbers& numbers,
                                     Workspace& workspace) const {
  const int size = function.size();
  Lanes *slopes = room(workspace.output_slopes, columns_.size * size),
        *identity = room(workspace.seeds, size * size);
  clear(identity, size * size);
  for (int i = 0; i < size; ++i) identity[i * size + i].setOnes();
  workspace.sweep.begin(numbers.weights, columns_.weights > 0, size, slopes);
  workspace.sweep.pull_values(function, record, identity);
  workspace.sweep.finish();
  clear(slopes + columns_.initial * size, (columns_.size - columns_.initial) * size);
  return slopes;
}

bool Batch::any_wanted(const Lanes* wanted, int first, int count) {
  return std::any_of(wanted + first, wanted + first + count, [](const Lanes& row) { return any(row); });
}

}  // namespace hybridfit
