// What the exports print: the guarded equations as a graph, and the schedule of a run.
#include "convert.hpp"
#include "equations/switches.hpp"
#include "expression/parser.hpp"
#include "prediction/run_prior.hpp"

namespace hybridfit::bindings {
namespace {

const char* operation_name(Op op) {
  switch (op) {
#define HYBRIDFIT_OPERATION(name) \
  case Op::name: return #name;
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(
        HYBRIDFIT_OPERATION, constant, variable, affine, add, subtract, multiply, divide, power, exp, log,
        sqrt, abs, sin, cos, tanh, sigmoid, softplus, expm1, log1p, tan, atan, sinh, cosh, erf, min, max,
        less, less_equal, equal, where, one_minus_square, fade, fade_slope))
#undef HYBRIDFIT_OPERATION
    default: throw Error("The equations hold an operation that cannot be exported.");
  }
}

void bind_graph(py::module_& module) {
  py::class_<Graph>(module, "Graph", py::module_local())
      .def("variable", &Graph::variable)
      .def("parts", &Graph::parts)
      .def("variables", &Graph::variables)
      .def("derivatives", &Graph::derivatives)
      .def("substitute", &Graph::substitute)
      .def("node",
           [](const Graph& graph, Expr expr) {
             const Node node = graph[expr];
             Exprs operands(node.operands.begin(), std::ranges::find(node.operands, kNone));
             return std::tuple(operation_name(node.op), operands, node.scale, node.offset, node.variable);
           })
      .def("parse", [](Graph& graph, const std::string& source, const std::map<std::string, Expr>& names) {
        return parse(graph, source, "An exported expression", [&](const std::string& name, bool) {
          if (!names.contains(name)) throw StudyError("'" + name + "' is not defined.");
          return names.at(name);
        });
      });
}

py::dict guarded_graph(const Model& model, bool open_constants) {
  using namespace py::literals;
  const Equations& trained = model.ensemble().equations;
  const Equations equations(model.process(), open_constants ? Constants::open : Constants::folded);
  const Layout& layout = equations.layout;
  Graph graph = equations.graph;
  const std::vector<StateScale>& scales = model.ensemble().data.structure.scales;
  const Guarded whole = guard_states(graph, equations, scales);
  const Expressions& guarded = whole.expressions;
  const Exprs indicators = switch_indicators(graph, layout, scales, whole);

  const auto between = [](int first, int last) { return counting(last - first, first); };
  std::vector<int> signals;
  for (const Signal& signal : trained.signals) signals.push_back(signal.slot);
  const py::dict variables("states"_a = between(0, layout.states), "t"_a = std::vector{layout.time},
                           "inputs"_a = signals, "before"_a = between(layout.before, layout.samples),
                           "samples"_a = between(layout.samples, layout.amounts),
                           "amounts"_a = between(layout.amounts, layout.parameters),
                           "parameters"_a = between(layout.parameters, layout.factors),
                           "constants"_a = between(layout.constants, layout.size),
                           "rates"_a = counting(length(guarded.rates), layout.rates()));
  py::dict initial;
  for (const InitialValue& entry : equations.initial)
    if (!model.process().states[entry.state].fit) initial[py::int_(entry.state)] = entry.value;
  return py::dict("graph"_a = graph, "variables"_a = variables, "input_names"_a = model.inputs(),
                  "balances"_a = guarded.balances, "outputs"_a = guarded.outputs, "terms"_a = guarded.terms,
                  "rates"_a = guarded.rates, "network_inputs"_a = guarded.network_inputs,
                  "events"_a = guarded.events, "initial"_a = initial, "indicators"_a = indicators,
                  "volumes"_a = trained.volumes, "exponents"_a = trained.exponents);
}

/// How a new run may differ from the typical one, for the bands of an FMU.
py::dict run_prior(const Model& model) {
  using namespace py::literals;
  const Ensemble& ensemble = model.ensemble();
  const Variation& variation = ensemble.variation;
  const int states = length(model.states()), parameters = length(model.parameters());
  py::dict initial;
  for (int i = 0; i < length(variation.initial); ++i) {
    const InitialSpread& usual = variation.initial[i];
    const double spread = usual.spread * (usual.logarithmic ? usual.typical : 1);
    if (usual.estimated) initial[py::int_(i)] = std::tuple(usual.typical, spread * spread, usual.only_sample);
  }

  InitialValues typical{std::vector<double>(states)};
  std::ranges::fill(typical.borrowed, 1);
  const int size = coordinate_count(ensemble.equations);
  Points covariance(size);
  std::vector<double> between_runs;
  for (int a = 0; a < size; ++a) {
    for (int b = 0; b < size; ++b) covariance[a].push_back(prior_covariance(ensemble, typical, a, b));
    if (a < states) continue;
    const int p = a - states;
    const bool uncertain = p < parameters && !variation.covariance.empty();
    const double shared = uncertain ? variation.covariance[p * (parameters + states + 1)] : 0;
    const double whole = std::exchange(covariance[a][a], std::isfinite(shared) ? shared : 0);
    between_runs.push_back(std::max(whole - covariance[a][a], 0.0));
  }
  return py::dict("initial"_a = initial, "measuring_outputs"_a = ensemble.equations.measuring_outputs,
                  "between_runs"_a = between_runs, "covariance"_a = covariance);
}

py::dict schedule_of(const Model& model, const py::sequence& runs, const py::dict& plugins) {
  using namespace py::literals;
  const Equations& equations = model.ensemble().equations;
  const std::vector<Run> tables = to_runs(runs);
  std::vector<std::string> warnings;
  const Schedule schedule = make_schedule(equations, Rows(tables.at(0), equations.process.initial_time),
                                          to_plugins(plugins), warnings);
  py::list curves, firings;
  for (const Curve& curve : schedule.curves) {
    py::list pieces;
    for (const Piece& piece : curve.pieces) pieces.append(std::pair(piece.start, piece.coefficients));
    curves.append(pieces);
  }
  for (const Firing& firing : schedule.firings)
    firings.append(std::tuple(firing.time, firing.event, firing.amount));
  return py::dict("start"_a = schedule.times.front(), "end"_a = schedule.times.back(),
                  "states"_a = infer_initial_values(model.ensemble(), std::array{&schedule})[0].values,
                  "samples"_a = schedule.first_samples, "curves"_a = curves, "firings"_a = firings,
                  "warnings"_a = warnings);
}

}  // namespace

void bind_export(py::module_& module) {
  bind_graph(module);
  module.def("names_in", [](const std::string& source) { return names_in(source, "An expression"); });
  module.def("guarded_graph", &guarded_graph);
  module.def("run_prior", &run_prior);
  module.def("schedule_of", &schedule_of);
}

}  // namespace hybridfit::bindings
