#include "equations/function.hpp"

#include <algorithm>
#include <set>

#include "expression/compiler.hpp"
#include "support/products.hpp"

namespace hybridfit {

class FunctionBuilder {
 public:
  FunctionBuilder(Function& function, Graph& graph, const Layout& layout, const NetworkGraph& network)
      : f_(function),
        graph_(graph),
        layout_(layout),
        network_(network),
        compiler_(graph, function.frame_size_) {
    f_.frame_size_ = layout.size;
  }

  void add_values(const Exprs& values) {
    if (graph_.uses(values, layout_.rates(), INT_MAX)) add_network();
    f_.results_ = compiler_.emit(values, f_.forward_);
  }

  void add_derivatives(const Exprs& values, const std::vector<int>& coefficients) {
    std::set<int> states, rates;
    f_.of_values_ = partials(values, coefficients, states);
    if (!f_.layers_.empty()) {
      f_.of_network_inputs_ = partials(network_.inputs, coefficients, states);
      f_.to_rates_ = partials_by(values, counting(f_.layers_.back().units, layout_.rates()), rates);
      f_.unused_rates_ = others(rates, f_.layers_.back().units);
      const Exprs slope = graph_.derivatives({network_.activation}, graph_[network_.x].variable);
      for (int l = 0; l < length(activations_); ++l)
        f_.layers_[l].slopes = activations_[l].emit(slope, f_.partials_)[0];
    }
    f_.unused_states_ = others(states, layout_.states);
    plan_record();
  }

 private:
  void add_network() {
    int slot = compiler_.emit_in_a_row(network_.inputs, f_.forward_), weights = 0;
    for (int l = 1; l < length(network_.sizes); ++l) {
      const int inputs = network_.sizes[l - 1], units = network_.sizes[l];
      f_.layers_.push_back({inputs, units, weights, f_.record_size(), f_.delta_size_});
      for (int i = 0; i < inputs; ++i) f_.recorded_.push_back(slot + i);
      f_.recorded_.push_back(layout_.one);
      f_.forward_.push_back({Op::layer, units, f_.frame_size_, slot, inputs, weights});
      slot = f_.frame_size_;
      f_.frame_size_ += units;
      f_.delta_size_ += units;
      weights += (inputs + 1) * units;
      if (network_.shifts_biases && (l == 1 || l + 1 == length(network_.sizes)))
        f_.forward_.push_back({Op::add, units, slot, slot, layout_.biases + (l > 1) * network_.sizes[1]});
      if (l + 1 == length(network_.sizes)) break;
      Compiler& activation = activations_.emplace_back(graph_, f_.frame_size_, units);
      activation.bind(network_.x, slot);
      slot = activation.emit({network_.activation}, f_.forward_)[0];
    }
    f_.delta_size_ += network_.sizes.front();
    for (int j = 0; j < network_.sizes.back(); ++j)
      compiler_.bind(graph_.variable(layout_.rates() + j), slot + j);
  }

  Function::Partials partials(const Exprs& roots, const std::vector<int>& coefficients,
                              std::set<int>& reached_states) {
    std::set<int> unneeded;
    return {partials_by(roots, counting(layout_.states), reached_states),
            partials_by(roots, coefficients, unneeded)};
  }

  std::vector<Function::Partial> partials_by(const Exprs& roots, const std::vector<int>& variables,
                                             std::set<int>& reached) {
    std::vector<Function::Partial> entries;
    Exprs slopes;
    const std::vector<int> used = graph_.variables(roots);
    for (int to = 0; to < length(variables); ++to) {
      const int variable = variables[to];
      if (!std::ranges::binary_search(used, variable)) continue;
      const Exprs column = graph_.derivatives(roots, variable);
      for (int from = 0; from < length(column); ++from) {
        if (graph_.equals(column[from], 0)) continue;
        entries.push_back({from, to, 0, reached.insert(to).second});
        slopes.push_back(column[from]);
      }
    }
    const std::vector<int> slots = compiler_.emit(slopes, f_.partials_);
    for (int i = 0; i < length(slots); ++i) entries[i].slot = slots[i];
    read_.insert(slots.begin(), slots.end());
    return entries;
  }

  static std::vector<int> others(const std::set<int>& taken, int count) {
    std::vector<int> rest;
    for (int i = 0; i < count; ++i)
      if (!taken.contains(i)) rest.push_back(i);
    return rest;
  }

  /// Records each slot that the derivatives read but do not compute.
  void plan_record() {
    for (const Layer& layer : f_.layers_)
      for (int j = 0; j < layer.units && layer.slopes >= 0; ++j) read_.insert(layer.slopes + j);
    for (const Instruction& step : f_.partials_)
      for (const int operand : {step.a, step.b, step.c})
        for (int i = 0; i < step.count && operand >= 0; ++i) read_.insert(operand + i);
    for (const Instruction& step : f_.partials_)
      for (int i = 0; i < step.count; ++i) read_.erase(step.result + i);
    for (const int slot : read_) {
      const int at = static_cast<int>(std::ranges::find(f_.recorded_, slot) - f_.recorded_.begin());
      if (at == f_.record_size()) f_.recorded_.push_back(slot);
      f_.restored_.emplace_back(at, slot);
    }
  }

  Function& f_;
  Graph& graph_;
  const Layout& layout_;
  const NetworkGraph& network_;
  Compiler compiler_;
  std::vector<Compiler> activations_;
  std::set<int> read_;
};

Function::Function(Graph& graph, const Layout& layout, const NetworkGraph& network, const Exprs& values,
                   const std::vector<int>* coefficients) {
  FunctionBuilder builder(*this, graph, layout, network);
  builder.add_values(values);
  if (coefficients) builder.add_derivatives(values, *coefficients);
}

HYBRIDFIT_KERNEL void Function::record(const Lanes* frame, Lanes* record) const {
  for (const int slot : recorded_) *record++ = frame[slot];
}

HYBRIDFIT_KERNEL void Function::restore(const Lanes* record, Lanes* frame) const {
  for (const auto& [at, slot] : restored_) frame[slot] = record[at];
}

HYBRIDFIT_KERNEL void Function::pull(const Lanes* frame, const double* weights,
                                     const Adjoints& adjoints) const {
  const int directions = adjoints.directions;
  const auto spread = [&](const std::vector<Partial>& partials, const Lanes* from, Lanes* to, bool fresh) {
    for (const Partial& partial : partials) {
      const Lanes slope = frame[partial.slot];
      const Lanes* source = from + partial.from * directions;
      Lanes* target = to + partial.to * directions;
      if (fresh && partial.first) {
        for (int d = 0; d < directions; ++d) target[d] = slope * source[d];
      } else {
        for (int d = 0; d < directions; ++d) target[d] += slope * source[d];
      }
    }
  };
  const auto spread_to_variables = [&](const Partials& partials, const Lanes* from) {
    spread(partials.states, from, adjoints.states, true);
    if (adjoints.coefficients) spread(partials.coefficients, from, adjoints.coefficients, false);
  };

  for (const int state : unused_states_) clear(adjoints.states + state * directions, directions);
  spread_to_variables(of_values_, adjoints.values);
  if (layers_.empty()) return;

  Lanes* deltas = adjoints.deltas + layers_.back().deltas * directions;
  Lanes* const input_adjoints = deltas + layers_.back().units * directions;
  for (const int rate : unused_rates_) clear(deltas + rate * directions, directions);
  spread(to_rates_, adjoints.values, deltas, true);
  for (int l = length(layers_) - 1; l > 0; --l) {
    const Layer &layer = layers_[l], &below = layers_[l - 1];
    Lanes* lower = adjoints.deltas + below.deltas * directions;
    apply_layer_transposed(weights + layer.weights, layer.inputs, layer.units, directions, deltas, lower,
                           frame + below.slopes);
    deltas = lower;
  }
  if (of_network_inputs_.states.empty() && of_network_inputs_.coefficients.empty()) return;
  apply_layer_transposed(weights, layers_[0].inputs, layers_[0].units, directions, deltas, input_adjoints,
                         nullptr);
  spread_to_variables(of_network_inputs_, input_adjoints);
}

}  // namespace hybridfit
