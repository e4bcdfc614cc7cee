// Each struct of storage/fields.hpp crosses to and from the dataclass of its name in hybridfit._structs.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "equations/open_names.hpp"
#include "hybridfit/errors.hpp"
#include "storage/fields.hpp"

namespace hybridfit {

// These cross, but are never stored.
template <>
struct Fields<OpenNames> {
  static void visit(auto& value, const auto& f) {
    f("in_equations", value.in_equations), f("in_sigmas", value.in_sigmas);
  }
};
template <>
struct Fields<Outcome> {
  static void visit(auto& value, const auto& f) {
    f("model", value.model), f("selection", value.selection), f("assessment", value.assessment);
    f("decisions", value.decisions), f("warnings", value.warnings), f("starts_at_best", value.starts_at_best);
  }
};

namespace bindings {

namespace py = pybind11;

/// A Member is left out: Python holds it whole, and never looks inside.
template <class T>
concept Mirrored = requires { sizeof(Fields<T>); } && !std::is_same_v<T, Member>;
template <class T>
concept Named = std::is_enum_v<T> && requires(T value) { enumerators(value); };

template <class T>
std::string struct_name() {
  const std::string qualified = py::type_id<T>();
  return qualified.substr(qualified.rfind(':') + 1);
}

template <class T>
py::handle python_class() {
  static PyObject* found = nullptr;  // the GIL guards it, and it lives as long as the process
  if (!found)
    found =
        py::object(py::module_::import("hybridfit._structs").attr(struct_name<T>().c_str())).release().ptr();
  return found;
}

/// A Comparison has a number for each sample, so its lists become NumPy arrays.
template <class Struct, class Field>
py::object field_to_python(const Field& field) {
  if constexpr (std::is_same_v<Struct, Comparison> &&
                (std::is_same_v<Field, std::vector<double>> || std::is_same_v<Field, std::vector<long>>))
    return py::array(static_cast<py::ssize_t>(field.size()), field.data());
  else
    return py::cast(field, py::return_value_policy::copy);
}

}  // namespace bindings
}  // namespace hybridfit

namespace pybind11::detail {

template <class T>
struct type_caster<T, std::enable_if_t<hybridfit::bindings::Mirrored<T>>> {
  PYBIND11_TYPE_CASTER(T, const_name("struct"));

  /// A field that is None keeps the core's default.
  bool load(handle source, bool) {
    if (!isinstance(source, hybridfit::bindings::python_class<T>())) return false;
    hybridfit::Fields<T>::visit(value, [&]<class Field>(const char* key, Field& field) {
      const object given = source.attr(key);
      if (given.is_none()) return;
      make_caster<Field> caster;
      if (!caster.load(given, true))
        throw hybridfit::StudyError(std::string("'") + key + "' cannot be " + std::string(repr(given)) + ".");
      field = cast_op<Field&>(caster);
    });
    return true;
  }

  static handle cast(const T& source, return_value_policy, handle) {
    dict fields;
    hybridfit::Fields<T>::visit(source, [&](const char* key, const auto& field) {
      fields[key] = hybridfit::bindings::field_to_python<T>(field);
    });
    PyObject* made = PyObject_Call(hybridfit::bindings::python_class<T>().ptr(), tuple().ptr(), fields.ptr());
    if (!made) throw error_already_set();
    return made;
  }
};

template <class T>
struct type_caster_enum_type_enabled<T, std::enable_if_t<hybridfit::bindings::Named<T>>> : std::false_type {};

/// An enumerator crosses as its stored name.
template <class T>
struct type_caster<T, std::enable_if_t<hybridfit::bindings::Named<T>>> {
  PYBIND11_TYPE_CASTER(T, const_name("str"));

  bool load(handle source, bool) {
    const auto names = enumerators(T());
    const auto found = std::ranges::find_if(names, [&](const char* each) { return source.equal(str(each)); });
    value = static_cast<T>(found - names.begin());
    return found != names.end();
  }

  static handle cast(T source, return_value_policy, handle) {
    return str(enumerators(source)[static_cast<int>(source)]).release();
  }
};

}  // namespace pybind11::detail
