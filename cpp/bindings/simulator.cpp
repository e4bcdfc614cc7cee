// Stepping and evaluating. Names are looked up here, so that a step costs little more than it does in C++.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <functional>

#include "convert.hpp"
#include "prediction/arguments.hpp"
#include "prediction/at_points.hpp"

namespace hybridfit::bindings {
namespace {

using Kind = Simulator::Kind;

double finite_number(std::string_view name, py::handle value) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred()) PyErr_Clear(), refuse_number(name);
  if (!std::isfinite(number)) refuse_number(name);
  return number;
}

std::string_view name_in(py::handle key) {
  if (!py::isinstance<py::str>(key))
    throw DataError(text("A name must be text, not ", std::string(py::repr(key)), "."));
  return key.cast<std::string_view>();
}

Simulator::Named to_named(const py::dict& values) {
  Simulator::Named named;
  for (const auto& [key, value] : values) named.emplace(name_in(key), finite_number(name_in(key), value));
  return named;
}

/// A simulator that takes and gives dictionaries.
class NamedSimulator {
 public:
  NamedSimulator(Simulator source, std::size_t members) : simulator(std::move(source)), members_(members) {
    for (int kind = 0; kind < length(keys_); ++kind)
      for (const std::string& name : simulator.names(static_cast<Kind>(kind))) keys_[kind].emplace_back(name);
  }

  void set_inputs(const py::dict& inputs, const std::optional<py::dict>& slopes) {
    scatter(Kind::input, inputs, values_);
    slopes_.clear();
    if (slopes) scatter(Kind::input, *slopes, slopes_);
    simulator.update_inputs(values_, slopes_);
  }

  /// Of one member, or of each that has not diverged.
  void set_states(const py::dict& states, std::optional<std::size_t> only) {
    scatter(Kind::state, states, values_);
    if (only) check_index(*only, members_, "member");
    std::vector<double> merged(values_.size());
    for (std::size_t member = 0; member < members_; ++member) {
      if (only ? member != *only : simulator.diverged(member)) continue;
      simulator.member_states(member, merged);
      for (int i = 0; i < length(merged); ++i)
        if (!std::isnan(values_[i])) merged[i] = values_[i];
      simulator.set_member_states(member, merged);
    }
  }

  /// Returns the outputs whose samples were left out.
  std::vector<std::string> observe(const py::dict& samples, const py::dict& below, const py::dict& above) {
    const std::vector<std::string>& names = simulator.names(Kind::output);
    values_.assign(names.size(), kMissing);
    std::vector<signed char> sides(names.size());
    for (const auto& [given, side] : {std::pair{&samples, 0}, {&below, -1}, {&above, 1}}) {
      for (const auto& [key, value] : *given) {
        const std::size_t place = simulator.index(Kind::output, name_in(key));
        if (value.is_none() ||
            (PyNumber_Check(value.ptr()) &&
             std::isnan(py::float_(py::reinterpret_borrow<py::object>(value)).cast<double>())))
          continue;
        if (!std::isnan(values_[place])) throw DataError(text("'", names[place], "' is given twice."));
        values_[place] = finite_number(names[place], value), sides[place] = static_cast<signed char>(side);
      }
    }
    simulator.observe(values_, sides);
    std::vector<std::string> outliers;
    for (std::size_t o = 0; o < names.size(); ++o)
      if (simulator.was_outlier(o)) outliers.push_back(names[o]);
    return outliers;
  }

  std::vector<std::size_t> diverged() const {
    std::vector<std::size_t> members;
    for (std::size_t member = 0; member < members_; ++member)
      if (simulator.diverged(member)) members.push_back(member);
    return members;
  }

  /// Puts what `read` gives into the dictionary, and returns that.
  template <class Read>
  py::dict gather(Kind kind, py::dict into, const Read& read) {
    const std::vector<py::str>& keys = keys_[static_cast<int>(kind)];
    values_.resize(keys.size());
    read(simulator, values_);
    for (int i = 0; i < length(keys); ++i)
      if (PyDict_SetItem(into.ptr(), keys[i].ptr(), py::float_(values_[i]).ptr()))
        throw py::error_already_set();
    return into;
  }

  Simulator simulator;

 private:
  /// NaN stands for the names that are not given.
  void scatter(Kind kind, const py::dict& given, std::vector<double>& values) const {
    values.assign(simulator.names(kind).size(), kMissing);
    for (const auto& [key, value] : given) {
      const std::string_view name = name_in(key);
      const std::size_t place = simulator.index(kind, name);
      values[place] = finite_number(name, value);
    }
  }

  std::size_t members_;
  std::array<std::vector<py::str>, static_cast<int>(Kind::event)> keys_;
  std::vector<double> values_, slopes_;
};

template <Kind kind, auto read>
py::dict gathered(NamedSimulator& self, py::dict into) {
  return self.gather(kind, std::move(into), std::mem_fn(read));
}

Results cells_of(Array& array) { return {array.mutable_data(), static_cast<std::size_t>(array.size())}; }

py::dict evaluate_points(const Model& model, const std::vector<std::string>& wanted,
                         const std::map<std::string, Array>& arrays, std::size_t points) {
  PointValues given;
  for (const auto& [name, array] : arrays) given.emplace(name, Values(array.data(), array.size()));
  py::dict columns;
  for (const Column& column :
       without_gil([&] { return evaluate_at(model.ensemble(), wanted, given, points); }))
    columns[py::str(column.name)] = Array(column.values.size(), column.values.data());
  return columns;
}

}  // namespace

void bind_simulator(py::module_& module) {
  using Self = NamedSimulator;
  module.def("evaluate_points", &evaluate_points);
  module.def("with_values",
             [](const Model& model, const py::dict& values) { return model.with_values(to_named(values)); });
  // The lock is kept during a step, so threads that share a simulator cannot damage it.
  py::class_<Self>(module, "Simulator", py::module_local())
      .def(py::init([](const Model& model, py::handle time, const py::dict& states, const py::dict& inputs) {
        return Self(
            Simulator::by_name(model, finite_number("time", time), to_named(states), to_named(inputs)),
            model.members().size());
      }))
      .def(py::init([](const Model& model, const std::vector<double>& snapshot) {
        Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
        simulator.restore({snapshot});
        return Self(std::move(simulator), model.members().size());
      }))
      .def("copy", [](const Self& self) { return self; })
      .def("snapshot",
           [](const Self& self) {
             Simulator::Snapshot snapshot;
             self.simulator.save(snapshot);
             return snapshot.numbers;
           })
      .def("set_inputs", &Self::set_inputs)
      .def("set_states", &Self::set_states)
      .def("advance_to",
           [](Self& self, py::handle time) {
             self.simulator.advance_to(finite_number("time", time));
             return self.diverged();
           })
      .def("fire",
           [](Self& self, py::handle event, py::handle amount) {
             const std::size_t index = self.simulator.index(Kind::event, name_in(event));
             self.simulator.fire(index, finite_number("amount", amount));
             return self.diverged();
           })
      .def("set_values",
           [](Self& self, const py::dict& values) {
             self.simulator.set_values(to_named(values));
             return self.simulator.model();
           })
      .def("observe", &Self::observe)
      .def("unusual", [](const Self& self) { return self.simulator.unusual(); })
      .def("drop_uncertainty", [](Self& self) { self.simulator.drop_uncertainty(); })
      .def("bands",
           [](Self& self) {
             std::vector<double> low(self.simulator.names(Kind::output).size()), high = low;
             self.simulator.bands(low, high);
             return std::pair(low, high);
           })
      .def("derivatives",
           [](const Self& self, py::handle time) {
             const Model& model = self.simulator.model();
             const std::size_t states = model.states().size(), rows = states + model.outputs().size();
             Array by_states({rows, states}), by_inputs({rows, model.inputs().size()});
             self.simulator.derivatives(finite_number("time", time), cells_of(by_states),
                                        cells_of(by_inputs));
             return std::pair(by_states, by_inputs);
           })
      .def("parameters",
           [](const Self& self) {
             std::vector<double> values(self.simulator.model().parameters().size());
             self.simulator.parameters(values);
             return values;
           })
      .def("rate_factors", &gathered<Kind::rate, &Simulator::rate_factors>)
      .def("state_errors", &gathered<Kind::state, &Simulator::state_errors>)
      .def("time", [](const Self& self) { return self.simulator.time(); })
      .def("in_domain", [](Self& self) { return self.simulator.in_domain(); })
      .def("diverged", &Self::diverged)
      .def("states", &gathered<Kind::state, &Simulator::states>)
      .def("inputs", &gathered<Kind::input, &Simulator::inputs>)
      .def("outputs", &gathered<Kind::output, &Simulator::outputs>)
      .def("terms", &gathered<Kind::term, &Simulator::terms>)
      .def("rates", &gathered<Kind::rate, &Simulator::rates>)
      .def("member_states", [](Self& self, std::size_t member) {
        return self.gather(Kind::state, py::dict(), [&](const Simulator& simulator, Results states) {
          simulator.member_states(member, states);
        });
      });
}

}  // namespace hybridfit::bindings
