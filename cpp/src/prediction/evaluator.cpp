#include "hybridfit/simulator.hpp"
#include "model/ensemble.hpp"
#include "prediction/arguments.hpp"
#include "solver/numbers.hpp"
#include "solver/stage_matrix.hpp"

namespace hybridfit {

struct Evaluator::Workspace {
  Workspace(const Model& source, std::size_t member)
      : model(source),
        ensemble(model.ensemble()),
        dynamics(ensemble.dynamics[member]),
        weights(model.members()[member].weights.data()),
        columns(table_layout(ensemble.equations)),
        frame(dynamics.make_frame()),
        matrix(dynamics.balances),
        point(columns.size - columns.network_inputs) {
    Numbers(ensemble.equations, model.members()[member])
        .write_coefficients(ensemble.equations.layout, frame.data());
    for (const Lanes& slot : frame) point_frame.push_back(slot[0]);
  }

  void evaluate(const Function& function, double time, Values states, Values inputs) {
    const Equations& equations = ensemble.equations;
    check_size(states.size(), equations.state_count(), "states");
    check_size(inputs.size(), equations.signals.size(), "inputs");
    for (int i = 0; i < length(states); ++i) point_frame[i] = states[i];
    for (int s = 0; s < length(inputs); ++s) point_frame[equations.signals[s].slot] = inputs[s];
    point_frame[equations.layout.time] = time;
    function.evaluate(point_frame.data(), weights);
  }

  void read(const Function& function, int first, int last, Results results) const {
    check_size(results.size(), last - first, "results");
    for (int i = first; i < last; ++i) results[i - first] = function.value(point_frame.data(), i);
  }

  Model model;
  const Ensemble& ensemble;
  const Dynamics& dynamics;
  const double* weights;
  TableLayout columns;
  LaneBuffer frame;  ///< only the Jacobian needs lanes
  std::vector<double> point_frame;
  StageMatrix matrix;
  std::vector<double> point;
};

Evaluator::Evaluator(const Model& model, std::size_t member) {
  check_index(member, model.members().size(), "member");
  workspace_ = std::make_unique<Workspace>(model, member);
}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

void Evaluator::derivatives(double time, Values states, Values inputs, Results slopes) {
  Workspace& w = *workspace_;
  w.evaluate(w.dynamics.balances, time, states, inputs);
  w.read(w.dynamics.balances, 0, length(states), slopes);
}

void Evaluator::jacobian(double time, Values states, Values inputs, Results jacobian) {
  Workspace& w = *workspace_;
  w.evaluate(w.dynamics.balances, time, states, inputs);
  const int n = length(states);
  check_size(jacobian.size(), n * n, "the Jacobian");
  for (int slot = 0; slot < w.dynamics.balances.frame_size(); ++slot)
    w.frame[slot].setConstant(w.point_frame[slot]);
  w.dynamics.balances.differentiate(w.frame.data());
  w.matrix.compute_jacobian(w.frame.data(), w.weights);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) jacobian[i * n + j] = w.matrix.jacobian(i, j)[0];
}

void Evaluator::outputs(double time, Values states, Values inputs, Results outputs) {
  Workspace& w = *workspace_;
  w.evaluate(w.dynamics.outputs, time, states, inputs);
  w.read(w.dynamics.outputs, 0, w.dynamics.outputs.size(), outputs);
}

void Evaluator::rates(double time, Values states, Values inputs, Results rates) {
  Workspace& w = *workspace_;
  w.evaluate(w.dynamics.table, time, states, inputs);
  w.read(w.dynamics.table, w.columns.rates, w.columns.network_inputs, rates);
}

void Evaluator::fire(std::size_t event, double amount, double time, Results states, Values inputs) {
  Workspace& w = *workspace_;
  const Layout& layout = w.ensemble.equations.layout;
  check_index(event, w.dynamics.events.size(), "event");
  check_size(inputs.size(), w.model.inputs().size(), "inputs");
  if (amount == 0) return;
  w.point_frame[layout.amounts + event] = amount;
  for (int i = 0; i < length(w.model.process().inputs); ++i) w.point_frame[layout.before + i] = inputs[i];
  w.evaluate(w.dynamics.events[event], time, states, inputs);
  w.read(w.dynamics.events[event], 0, length(states), states);
}

bool Evaluator::in_domain(double time, Values states, Values inputs) {
  Workspace& w = *workspace_;
  w.evaluate(w.dynamics.table, time, states, inputs);
  w.read(w.dynamics.table, w.columns.network_inputs, w.columns.size, w.point);
  return w.ensemble.data.domain.contains(states, w.point);
}

}  // namespace hybridfit
