// The extension module. python/hybridfit/_core.pyi documents it.
#include "convert.hpp"
#include "equations/open_names.hpp"
#include "expression/compiler.hpp"
#include "prediction/network.hpp"
#include "storage/json.hpp"

namespace hybridfit::bindings {
namespace {

using namespace py::literals;

Points to_points(const Model& model, const Array& array) {
  const std::size_t inputs = model.process().network.inputs.size();
  if (array.ndim() != 2 || static_cast<std::size_t>(array.shape(1)) != inputs)
    throw Error("The points need one column for each network input.");
  Points points;
  for (py::ssize_t row = 0; row < array.shape(0); ++row)
    points.emplace_back(array.data() + row * inputs, array.data() + (row + 1) * inputs);
  return points;
}

void bind_functions(py::module_& module) {
  module.def(
      "evaluate",
      [](const std::string& expression, const Array& x) {
        Formula formula = Formula::of_x(expression, "The function");
        Array values(x.request().shape), slopes(x.request().shape);
        for (py::ssize_t i = 0; i < x.size(); ++i) {
          const std::vector<double> both = formula(std::vector{x.data()[i]});
          values.mutable_data()[i] = both[0];
          slopes.mutable_data()[i] = both[1];
        }
        return std::pair(values, slopes);
      },
      "expression"_a, "x"_a);
  module.def(
      "columns",
      [](const std::string& process) {
        const OpenNames names = open_names(read_json<Process>(process));
        return std::pair(names.in_equations, names.in_sigmas);
      },
      "process"_a);
  module.def(
      "simulate",
      [](const std::string& process, const py::sequence& runs, const std::string& settings,
         const py::dict& plugins) {
        const std::vector<Run> tables = to_runs(runs);
        const Plugins adapted = to_plugins(plugins);
        const py::object no_bar = py::none();
        return to_dict(without_gil([&] {
          return simulate(read_json<Process>(process), tables, read_json<Settings>(settings), adapted,
                          to_progress(no_bar));
        }));
      },
      "process"_a, "runs"_a, "settings"_a, "plugins"_a);
  module.def(
      "best_of_each_boot",
      [](const std::vector<std::tuple<long, long, double, double>>& scores) {
        std::vector<Start> starts;
        for (const auto& [boot, start, train, valid] : scores)
          starts.push_back({boot, start, 0, {{1, 0, train, valid, {}}}, {}});
        return select_members(starts).starts;
      },
      "scores"_a);
  module.def("check", [](const std::string& process, const py::sequence& runs, const std::string& settings,
                         const py::dict& plugins) {
    return write_json(check(read_json<Process>(process), to_runs(runs), read_json<Settings>(settings),
                            to_plugins(plugins)));
  });
  module.def("usable_threads", &usable_threads);
}

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model", py::module_local())
      .def(py::init(&Model::from_json), "text"_a)
      .def(
          "to_json",
          [](const Model& model, const std::optional<std::string>& reading) {
            ModelData data = model.ensemble().data;
            data.reading = reading.value_or(data.reading);
            return write_model_file(data);
          },
          "reading"_a = py::none())
      .def("describe",
           [](const Model& model) {
             return "{\"process\":" + write_json(model.process()) +
                    ",\"reading\":" + model.ensemble().data.reading +
                    ",\"members\":" + std::to_string(model.members().size()) +
                    ",\"parameters\":" + write_json(model.parameters()) +
                    ",\"has_domain\":" + (model.has_domain() ? "true}" : "false}");
           })
      .def(
          "predict",
          [](const Model& model, const py::sequence& runs, const py::dict& plugins, int threads,
             const py::object& progress) {
            const std::vector<Run> tables = to_runs(runs);
            const Plugins adapted = to_plugins(plugins);
            return to_dict(
                without_gil([&] { return model.predict(tables, adapted, threads, to_progress(progress)); }));
          },
          "runs"_a, "plugins"_a, "threads"_a = 0, "progress"_a = py::none())
      .def(
          "with_members",
          [](const Model& model, const std::vector<std::string>& members, const py::sequence& runs,
             const py::dict& plugins) {
            const std::vector<Run> tables = to_runs(runs);
            const Plugins adapted = to_plugins(plugins);
            return without_gil([&] { return model.with_members(to_members(members), tables, adapted); });
          },
          "members"_a, "runs"_a, "plugins"_a)
      .def(
          "rates",
          [](const Model& model, const Array& inputs) {
            const Points points = to_points(model, inputs);
            return Array({model.members().size(), points.size(), model.rates().size()},
                         network_outputs(model.ensemble(), points).data());
          },
          "network_inputs"_a)
      .def(
          "in_domain",
          [](const Model& model, const Array& inputs) {
            const Points points = to_points(model, inputs);
            py::array_t<bool> inside(points.size());
            for (std::size_t i = 0; i < points.size(); ++i)
              inside.mutable_data()[i] = model.ensemble().data.domain.contains(points[i]);
            return inside;
          },
          "network_inputs"_a);
}

void bind_trainer(py::module_& module) {
  py::class_<Trainer>(module, "Trainer", py::module_local())
      .def(py::init([](const std::string& process, const py::sequence& runs, const std::string& settings,
                       const py::dict& plugins) {
             const std::vector<Run> tables = to_runs(runs);
             const Plugins adapted = to_plugins(plugins);
             return without_gil([&] {
               return Trainer(read_json<Process>(process), tables, read_json<Settings>(settings), adapted);
             });
           }),
           "process"_a, "runs"_a, "settings"_a, "plugins"_a)
      .def("overview", [](const Trainer& trainer) { return write_json(trainer.overview()); })
      .def(
          "run",
          [](const Trainer& trainer, const std::vector<std::pair<long, long>>& starts, int threads,
             const py::function& finished, const py::object& progress) {
            std::vector<StartId> ids;
            for (const auto& [boot, start] : starts) ids.push_back({boot, start});
            const auto deliver = [&](const Start& start) {
              const std::string text = write_json(start);
              const py::gil_scoped_acquire lock;
              finished(text);
            };
            without_gil([&] { trainer.run(ids, threads, deliver, to_progress(progress)); });
          },
          "starts"_a, "threads"_a, "finished"_a, "progress"_a = py::none())
      .def(
          "assemble",
          [](const Trainer& trainer,
             const std::vector<std::tuple<long, long, double, double, std::string>>& scores) {
            std::vector<Start> starts;
            for (const auto& [boot, start, train, valid, member] : scores) {
              starts.push_back({boot, start, 0, {}, {}});
              if (!member.empty()) starts.back().kept.push_back({1, 0, train, valid, read_member(member)});
            }
            const Outcome outcome = without_gil([&] { return trainer.assemble(starts); });
            return std::pair(outcome.model, outcome.warnings);
          },
          "starts"_a);
}

}  // namespace
}  // namespace hybridfit::bindings

PYBIND11_MODULE(HYBRIDFIT_MODULE, module) {
  using namespace hybridfit::bindings;
  register_errors();
  bind_functions(module);
  bind_model(module);
  bind_trainer(module);
  bind_inspection(module);
  module.attr("variant") = HYBRIDFIT_VARIANT;
}
