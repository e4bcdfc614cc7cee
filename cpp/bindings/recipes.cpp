#include "convert.hpp"
#include "recipes/feeds.hpp"
#include "recipes/goal_terms.hpp"
#include "recipes/outlook.hpp"

namespace hybridfit::bindings {
namespace {

using Controlled = std::tuple<bool, int, double, double>;

Control to_control(const Controlled& controlled) {
  const auto [is_event, index, from, to] = controlled;
  return {is_event, index, from, to};
}

py::tuple to_arrays(const Prospects& prospects) {
  const auto array = [](const Sloped& rows) { return Array({rows.rows(), rows.cols()}, rows.data()); };
  return py::make_tuple(array(prospects.means), array(prospects.deviations), array(prospects.excess),
                        array(prospects.doubts));
}

std::unique_ptr<Outlook> make_outlook(const Model& model, int terms, const py::object& run,
                                      const py::dict& plugins, const std::vector<Controlled>& controlled,
                                      const std::vector<int>& states) {
  const py::tuple runs = py::make_tuple(run);
  const Run table = to_runs(runs)[0];
  const Equations& equations = model.ensemble().equations;
  std::vector<std::string> warnings;  // the prediction of the recipe gives them
  Schedule schedule =
      make_schedule(equations, Rows(table, equations.process.initial_time), to_plugins(plugins), warnings);
  std::vector<Control> controls;
  for (const Controlled& each : controlled) controls.push_back(to_control(each));
  return std::make_unique<Outlook>(model.ensemble(), terms, std::move(schedule), std::move(controls), states);
}

}  // namespace

void bind_recipes(py::module_& module) {
  using namespace py::literals;
  module.def(
      "with_goal",
      [](const Model& model, const std::vector<Definition>& terms, const std::vector<int>& exact_states,
         const std::string& clock) { return with_goal(model.ensemble(), terms, exact_states, clock); },
      "model"_a, "terms"_a, "exact_states"_a, "clock"_a);
  module.def(
      "volume_inputs", [](const Model& model) { return volume_inputs(model.ensemble().equations); },
      "model"_a);
  module.def(
      "feeds_into",
      [](const Model& model, const Controlled& control, int volume) {
        return feeds_into(model.ensemble().equations, to_control(control), volume);
      },
      "model"_a, "control"_a, "volume"_a);
  py::class_<Outlook>(module, "Outlook", py::module_local())
      .def(py::init(&make_outlook), "model"_a, "terms"_a, "run"_a, "plugins"_a, "controls"_a, "states"_a,
           py::keep_alive<1, 2>())
      .def("watch", &Outlook::watch, "times"_a, "tolerance"_a)
      .def(
          "evaluate",
          [](Outlook& outlook, const Array& values) {
            const Vector point = Eigen::Map<const Vector>(values.data(), values.size());
            return to_arrays(without_gil([&] { return outlook.evaluate(point); }));
          },
          "values"_a)
      .def("differentiate",
           [](Outlook& outlook) { return to_arrays(without_gil([&] { return outlook.differentiate(); })); });
}

}  // namespace hybridfit::bindings
