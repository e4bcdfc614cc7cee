// From graphs to tapes.
#pragma once

#include <string>
#include <vector>

#include "expression/graph.hpp"

namespace hybridfit {

/// Gives nodes their slots in a frame. A node is computed once, whichever of the tapes asks for it first.
class Compiler {
 public:
  /// New slots are taken from `frame_size`. Each value fills `count` neighbouring ones, as a layer's units
  /// do.
  Compiler(const Graph& graph, int& frame_size, int count = 1)
      : graph_(graph), frame_size_(frame_size), count_(count) {}

  /// A variable that is not bound lives in the slot of its index.
  void bind(Expr expr, int slot) { slots_[expr] = slot; }
  /// Appends what computes the roots, and returns their slots.
  std::vector<int> emit(const Exprs& roots, Tape& tape);
  /// The same, with the results side by side. Returns the first slot.
  int emit_in_a_row(const Exprs& roots, Tape& tape);

 private:
  int slot_of(Expr expr) const;

  const Graph& graph_;
  int& frame_size_;
  int count_;
  std::map<Expr, int> slots_, reserved_;
};

/// Expressions evaluated one point at a time, for the odd value outside the inner loops.
class Formula {
 public:
  /// Variables have the indices [0, variables).
  Formula(const Graph& graph, const Exprs& roots, int variables);
  /// A function of `x`, which gives its value and its slope.
  static Formula of_x(const std::string& source, const std::string& place);

  /// The same from a plugin, so that a mistake in it is a PluginError.
  static Formula of_plugin(const std::string& source, const char* kind, const std::string& name);

  std::vector<double> operator()(const std::vector<double>& variables);
  /// The first root of a single variable.
  double operator()(double x);

 private:
  Tape tape_;
  std::vector<int> results_;
  LaneBuffer frame_;
};

}  // namespace hybridfit
