// The extension module. python/hybridfit/_core.pyi documents it.
#include "convert.hpp"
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

/// Converts the runs and the plugins, and then lets other Python threads run while the core works.
template <class Work>
auto on_runs(const py::sequence& runs, const py::dict& plugins, const Work& work) {
  const std::vector<Run> tables = to_runs(runs);
  const Plugins adapted = to_plugins(plugins);
  return without_gil([&] { return work(tables, adapted); });
}

template <auto compute>
py::object table_by(const Model& model, const py::sequence& runs, const py::dict& plugins, int threads,
                    const py::object& progress) {
  return to_python(on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
    return (model.*compute)(tables, adapted, threads, to_progress(progress));
  }));
}

/// The fields of a struct and of all those inside it, for a test to compare with the dataclasses.
template <class T>
void list_fields(const T& value, py::dict& found) {
  if constexpr (Mirrored<T>) {
    py::list keys;
    Fields<T>::visit(
        value, [&](const char* key, const auto& field) { keys.append(key), list_fields(field, found); });
    found[py::str(struct_name<T>())] = keys;
  } else if constexpr (requires { typename T::mapped_type; }) {
    list_fields(typename T::mapped_type(), found);
  } else if constexpr (requires { typename T::value_type; }) {
    list_fields(typename T::value_type(), found);
  }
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
  module.def("open_names", &open_names, "process"_a);
  module.def("observed_states", &observed_states, "process"_a);
  module.def("possible_outputs", &possible_outputs, "process"_a);
  module.def(
      "simulate",
      [](const Process& process, const py::sequence& runs, const Settings& settings,
         const py::dict& plugins) {
        const py::object no_bar = py::none();
        return to_python(on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
          return simulate(process, tables, settings, adapted, to_progress(no_bar));
        }));
      },
      "process"_a, "runs"_a, "settings"_a, "plugins"_a);
  module.def(
      "check",
      [](const Process& process, const py::sequence& runs, const Settings& settings,
         const py::dict& plugins) {
        return on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
          return check(process, tables, settings, adapted);
        });
      },
      "process"_a, "runs"_a, "settings"_a, "plugins"_a);
  module.def(
      "select_members", [](const std::vector<Start>& starts) { return select_members(starts); }, "starts"_a);
  module.def("usable_threads", &usable_threads);
  module.attr("has_threads") = HYBRIDFIT_THREADS != 0;
  module.def("struct_fields", [] {
    py::dict found;
    std::apply([&](const auto&... each) { (list_fields(each, found), ...); },
               std::tuple(Process(), OpenNames(), Overview(), Start(), Estimate(), Noise(), Group(),
                          Outcome{Model(nullptr), {}, {}, {}, {}}));
    return found;
  });
}

void bind_member(py::module_& module) {
  py::class_<Member> member(module, "Member", py::module_local());
  // A pickle must not name this variant: the machine that reads it may run another.
  member.attr("__module__") = "hybridfit._core";
  member
      .def(py::init([](const std::string& text) {
             try {
               return read_member(text);
             } catch (const StudyError& error) {
               throw ModelError(std::string("A kept model is damaged: ") + error.what());
             }
           }),
           "text"_a)
      .def("to_json", &write_member)
      .def("has_same_fit",
           [](const Member& own, const Member& other) {
             return own.weights == other.weights && own.parameters == other.parameters;
           })
      .def("__reduce__", [](const Member& own) {
        return py::make_tuple(py::type::of<Member>(), py::make_tuple(write_member(own)));
      });
}

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model", py::module_local())
      .def(py::init(&Model::from_json), "text"_a)
      .def(
          "to_json",
          [](const Model& model, const std::string& reading) {
            ModelData data = model.ensemble().data;
            data.reading = reading;
            return write_model_file(data);
          },
          "reading"_a)
      .def("reading", [](const Model& model) { return model.ensemble().data.reading; })
      .def("process", &Model::process)
      .def("members", &Model::members, py::return_value_policy::copy)
      .def("parameters", &Model::parameters)
      .def("noise",
           [](const Model& model) {
             if (!model.noise().empty()) return model.noise();
             std::vector<Noise> of_bands;
             for (const Band& band : model.ensemble().data.bands)
               of_bands.push_back({band.noise * band.sigma, 0, band.noise});
             return of_bands;
           })
      .def("groups", &Model::groups)
      .def("for_group", &Model::for_group)
      .def("signals", &Model::inputs)
      .def("has_domain", &Model::has_domain)
      .def("predict", &table_by<&Model::predict>, "runs"_a, "plugins"_a, "threads"_a = 0,
           "progress"_a = py::none())
      .def("forecast", &table_by<&Model::forecast>, "runs"_a, "plugins"_a, "threads"_a = 0,
           "progress"_a = py::none())
      .def(
          "predict_held_out",
          [](const Model& model, const py::sequence& runs, const py::dict& plugins, int threads) {
            return to_python(on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
              return model.predict_held_out(tables, adapted, threads);
            }));
          },
          "runs"_a, "plugins"_a, "threads"_a = 0)
      .def(
          "assess",
          [](const Model& model, const py::sequence& runs, const py::dict& plugins, int threads) {
            return on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
              return model.assess(tables, adapted, threads);
            });
          },
          "runs"_a, "plugins"_a, "threads"_a = 0)
      .def(
          "with_members",
          [](const Model& model, const std::vector<Member>& members, const py::sequence& runs,
             const py::dict& plugins) {
            return on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
              return model.with_members(members, tables, adapted);
            });
          },
          "members"_a, "runs"_a, "plugins"_a)
      .def("domain_centres",
           [](const Model& model) {
             const Domain& domain = model.ensemble().data.domain;
             Array centres({domain.clusters.size(), domain.means.size()});
             for (double* cell = centres.mutable_data(); const Cluster& cluster : domain.clusters)
               for (std::size_t i = 0; i < domain.means.size(); ++i)
                 *cell++ = domain.means[i] + domain.spreads[i] * cluster.centre[i];
             return std::pair(centres, to_array(domain.spreads));
           })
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
      .def(py::init([](const Process& process, const py::sequence& runs, const Settings& settings,
                       const py::dict& plugins) {
             return on_runs(runs, plugins, [&](const auto& tables, const auto& adapted) {
               return Trainer(process, tables, settings, adapted);
             });
           }),
           "process"_a, "runs"_a, "settings"_a, "plugins"_a)
      .def("overview", &Trainer::overview)
      .def(
          "run",
          [](const Trainer& trainer, const std::vector<std::pair<long, long>>& starts, int threads,
             const py::function& finished, const py::object& progress) {
            std::vector<StartId> ids;
            for (const auto& [boot, start] : starts) ids.push_back({boot, start});
            const auto deliver = [&](const Start& start) {
              const py::gil_scoped_acquire lock;
              finished(start);
            };
            without_gil([&] { trainer.run(ids, threads, deliver, to_progress(progress)); });
          },
          "starts"_a, "threads"_a, "finished"_a, "progress"_a = py::none())
      .def(
          "assemble",
          [](const Trainer& trainer, const std::vector<Start>& starts, int threads) {
            return without_gil([&] { return trainer.assemble(starts, threads); });
          },
          "starts"_a, "threads"_a = 0);
}

}  // namespace
}  // namespace hybridfit::bindings

PYBIND11_MODULE(HYBRIDFIT_MODULE, module) {
  using namespace hybridfit::bindings;
  register_errors();
  bind_functions(module);
  bind_member(module);
  bind_model(module);
  bind_trainer(module);
  bind_export(module);
  bind_inspection(module);
  bind_recipes(module);
  bind_simulator(module);
  module.attr("variant") = HYBRIDFIT_VARIANT;
}
