#include "convert.hpp"

#include <cstring>

namespace hybridfit::bindings {
namespace {

std::vector<double> to_vector(const py::handle& values) {
  const Array array = values.cast<Array>();
  return {array.data(), array.data() + array.size()};
}

py::object error_class(const char* name) { return py::module_::import("hybridfit._errors").attr(name); }

/// A Python object that the core may call or drop without holding the lock.
class Callee {
 public:
  explicit Callee(py::handle object) : object_(py::reinterpret_borrow<py::object>(object)) {}
  Callee(const Callee&) = delete;
  ~Callee() {
    const py::gil_scoped_acquire lock;
    object_ = {};
  }

  /// The package's errors become the core's, which then adds the run or the input to the message.
  template <class Work>
  auto call(const Work& work) const {
    const py::gil_scoped_acquire lock;
    try {
      return work(object_);
    } catch (const py::error_already_set& error) {
      if (error.matches(error_class("PluginError")))
        throw PluginError(py::str(error.value()).cast<std::string>());
      if (error.matches(error_class("LimitError")))
        throw LimitError(py::str(error.value()).cast<std::string>());
      throw;
    }
  }

 private:
  py::object object_;
};

struct PythonInterpolator final : Interpolator {
  explicit PythonInterpolator(py::handle plugin)
      : callee(plugin),
        least(plugin.attr("least_values").cast<int>()),
        sloped(plugin.attr("has_slope").cast<bool>()),
        zero(plugin.attr("zero_before").cast<bool>()) {}

  int least_values() const override { return least; }
  bool has_slope() const override { return sloped; }
  bool zero_before() const override { return zero; }
  std::vector<Piece> pieces(const std::vector<double>& times,
                            const std::vector<double>& values) const override {
    return callee.call([&](const py::object& plugin) {
      const auto [starts, coefficients] =
          plugin.attr("pieces")(to_array(times), to_array(values)).cast<std::pair<Array, Array>>();
      if (coefficients.size() != 4 * starts.size())
        throw PluginError("An interpolator must give four coefficients for each piece.");
      std::vector<Piece> pieces(starts.size());
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        pieces[i].start = starts.data()[i];
        std::copy_n(coefficients.data() + 4 * i, 4, pieces[i].coefficients.begin());
      }
      return pieces;
    });
  }

  Callee callee;
  int least;
  bool sloped, zero;
};

struct PythonScaler final : Scaler {
  explicit PythonScaler(py::handle plugin) : callee(plugin) {}
  std::string expression(const std::vector<double>& values) const override {
    return callee.call([&](const py::object& plugin) {
      return plugin.attr("expression")(to_array(values)).cast<std::string>();
    });
  }
  Callee callee;
};

struct PythonActivation final : Activation {
  explicit PythonActivation(py::handle plugin) : callee(plugin) {}
  std::string expression() const override {
    return callee.call(
        [](const py::object& plugin) { return plugin.attr("expression")().cast<std::string>(); });
  }
  Callee callee;
};

struct PythonClustering final : Clustering {
  explicit PythonClustering(py::handle function) : callee(function) {}
  std::vector<Cluster> cluster(const std::vector<std::vector<double>>& points,
                               std::uint64_t seed) const override {
    return callee.call([&](const py::object& function) {
      const std::size_t inputs = points[0].size();
      Array array({points.size(), inputs});
      for (std::size_t i = 0; i < points.size(); ++i)
        std::ranges::copy(points[i], array.mutable_data() + i * inputs);
      const auto [centres, widths] = function(array, seed).cast<std::pair<py::sequence, Array>>();
      std::vector<Cluster> clusters;
      for (py::ssize_t k = 0; k < widths.size(); ++k)
        clusters.push_back({to_vector(centres[k]), widths.data()[k]});
      return clusters;
    });
  }
  Callee callee;
};

template <class Adapter, class Interface>
void adapt(const py::dict& plugins, const char* kind,
           std::map<std::string, std::shared_ptr<const Interface>>& adapted) {
  if (!plugins.contains(kind)) return;
  for (const auto& [name, plugin] : py::dict(plugins[kind]))
    adapted[py::cast<std::string>(name)] = std::make_shared<Adapter>(plugin);
}

void raise(const char* name, const Error& error) {
  // A message may quote part of an expression, cut in the middle of a character.
  const auto message = py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
  PyErr_SetObject(error_class(name).ptr(), message.ptr());
}

}  // namespace

Array to_array(const std::vector<double>& values) {
  return Array(static_cast<py::ssize_t>(values.size()), values.data());
}

std::vector<Run> to_runs(const py::sequence& runs) {
  std::vector<Run> converted;
  for (const py::handle run : runs) {
    Run& target = converted.emplace_back();
    target.name = run.attr("name").cast<std::string>();
    target.times = to_vector(run.attr("times"));
    for (const auto& [name, cells] : py::dict(run.attr("columns")))
      target.columns[name.cast<std::string>()] = to_vector(cells);
    for (const auto& [name, sides] : py::dict(run.attr("censored"))) {
      const std::vector<double> values = to_vector(sides);
      target.censored[name.cast<std::string>()].assign(values.begin(), values.end());
    }
    for (const auto& [column, label] : py::dict(run.attr("groups")))
      target.groups[column.cast<std::string>()] = label.cast<std::string>();
    target.test = run.attr("test").cast<bool>();
    target.describe_row = [runs = py::handle(runs), index = converted.size() - 1](std::size_t row) {
      const py::gil_scoped_acquire lock;
      return runs[py::int_(index)].attr("describe_row")(row).cast<std::string>();
    };
  }
  return converted;
}

Plugins to_plugins(const py::dict& plugins) {
  Plugins adapted;
  adapt<PythonInterpolator>(plugins, "interpolators", adapted.interpolators);
  adapt<PythonScaler>(plugins, "scalers", adapted.scalers);
  adapt<PythonActivation>(plugins, "activations", adapted.activations);
  if (plugins.contains("clustering"))
    adapted.clustering = std::make_shared<PythonClustering>(plugins["clustering"]);
  return adapted;
}

py::object to_python(const Prediction& prediction) {
  using namespace py::literals;
  py::dict columns;
  for (const Column& column : prediction.columns) columns[py::str(column.name)] = to_array(column.values);
  const std::size_t rows = prediction.times.size(), count = prediction.network_inputs.size();
  py::array_t<double, py::array::f_style> inputs({rows, count});
  for (std::size_t i = 0; i < count; ++i)
    std::ranges::copy(prediction.network_inputs[i].values, inputs.mutable_data() + i * rows);
  py::object in_domain = py::none();
  if (!prediction.in_domain.empty())
    in_domain = py::array(py::dtype::of<bool>(), rows, prediction.in_domain.data());
  return python_class<Prediction>()("rows"_a = prediction.rows, "times"_a = to_array(prediction.times),
                                    "columns"_a = columns, "network_inputs"_a = inputs,
                                    "in_domain"_a = in_domain, "warnings"_a = prediction.warnings);
}

Progress to_progress(const py::object& progress) {
  return [&progress](long done) {
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(done);
  };
}

void register_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const StudyError& error) {
      raise("StudyError", error);
    } catch (const DataError& error) {
      raise("DataError", error);
    } catch (const PluginError& error) {
      raise("PluginError", error);
    } catch (const ModelError& error) {
      raise("ModelError", error);
    } catch (const TrainingError& error) {
      raise("TrainingError", error);
    } catch (const LimitError& error) {
      raise("LimitError", error);
    } catch (const Error& error) {
      raise("HybridFitError", error);
    }
  });
}

}  // namespace hybridfit::bindings
