// A compiled map from the variables, through the network if it needs it, to some values; and its adjoint.
#pragma once

#include <vector>

#include "equations/equations.hpp"
#include "expression/graph.hpp"
#include "expression/point.hpp"

namespace hybridfit {

/// A network inside a graph. Its raw outputs are the variables from Layout::rates() on.
struct NetworkGraph {
  std::vector<int> sizes;
  Exprs inputs;  ///< scaled
  Expr x = kNone, activation = kNone;
  bool shifts_biases = false;  ///< by the variables from Layout::biases on
};

struct Layer {
  int inputs = 0, units = 0;
  int weights = 0;  ///< the index of its first weight
  int record = 0;   ///< where a record holds its inputs, followed by a 1
  int deltas = 0;   ///< the number of units in earlier layers
  int slopes = -1;  ///< the slot of its activation's slopes; the output layer's are part of the equations
};

/// The adjoints of one evaluation. Each array holds `directions` lane vectors for each of its entries.
struct Adjoints {
  int directions = 0;
  const Lanes* values = nullptr;  ///< given
  Lanes* states = nullptr;        ///< overwritten
  Lanes* coefficients = nullptr;  ///< added to, unless null
  Lanes* deltas = nullptr;        ///< overwritten: for each unit of the network, then room for its inputs
};

class Function {
 public:
  Function() = default;
  /// It is differentiated by the states, the weights and the variables in `coefficients`. Null means that it
  /// is only ever evaluated.
  Function(Graph& graph, const Layout& layout, const NetworkGraph& network, const Exprs& values,
           const std::vector<int>* coefficients);

  int size() const { return length(results_); }
  int frame_size() const { return frame_size_; }
  int record_size() const { return length(recorded_); }
  int delta_size() const { return delta_size_; }
  /// Empty if the function does not use the network.
  const std::vector<Layer>& layers() const { return layers_; }

  /// The variables are read from the frame, and the values are left in it.
  void evaluate(Lanes* frame, const double* weights) const { run(forward_, frame, weights); }
  const Lanes& value(const Lanes* frame, int index) const { return frame[results_[index]]; }
  /// The same for a single point.
  void evaluate(double* frame, const double* weights) const { run_at_point(forward_, frame, weights); }
  double value(const double* frame, int index) const { return frame[results_[index]]; }

  /// Keeps what the derivatives of the last evaluation need.
  void record(const Lanes* frame, Lanes* record) const;
  void restore(const Lanes* record, Lanes* frame) const;
  /// Computes the partial derivatives, after `evaluate` or `restore`.
  void differentiate(Lanes* frame) const { run(partials_, frame); }
  /// Pulls adjoints back from the values, after `differentiate`.
  void pull(const Lanes* frame, const double* weights, const Adjoints& adjoints) const;

 private:
  /// The slot of d from / d to, where that is not zero.
  struct Partial {
    int from, to, slot;
    bool first;  ///< whether no earlier entry has the same `to`
  };
  struct Partials {
    std::vector<Partial> states, coefficients;
  };
  friend class FunctionBuilder;

  Tape forward_, partials_;
  std::vector<int> results_, recorded_;
  std::vector<std::pair<int, int>> restored_;  ///< from the record to the frame
  std::vector<Layer> layers_;
  Partials of_values_, of_network_inputs_;
  std::vector<Partial> to_rates_;
  std::vector<int> unused_states_, unused_rates_;
  int frame_size_ = 0, delta_size_ = 0;
};

}  // namespace hybridfit
