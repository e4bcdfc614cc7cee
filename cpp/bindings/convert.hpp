// Between Python objects and the core's structures.
#pragma once

#include "hybridfit/hybridfit.hpp"
#include "structs.hpp"

namespace hybridfit::bindings {

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

Array to_array(const std::vector<double>& values);
/// The runs refer to the Python objects, which must outlive them.
std::vector<Run> to_runs(const py::sequence& runs);
Plugins to_plugins(const py::dict& plugins);
py::object to_python(const Prediction& prediction);
/// Lets Ctrl-C through, and then calls `progress` unless that is None. It must outlive the result.
Progress to_progress(const py::object& progress);

void bind_export(py::module_& module);
void bind_inspection(py::module_& module);
void bind_recipes(py::module_& module);
void bind_simulator(py::module_& module);

/// Core errors become the package's exceptions of the same name.
void register_errors();

/// The core only touches Python objects through callbacks that take the lock back.
template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

}  // namespace hybridfit::bindings
