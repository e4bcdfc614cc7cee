#include "training/inspection.hpp"

#include "convert.hpp"

namespace hybridfit::bindings {
namespace {

Vector to_eigen(const Array& array) { return Eigen::Map<const Vector>(array.data(), array.size()); }
Array from_eigen(const Vector& vector) { return Array(vector.size(), vector.data()); }

}  // namespace

void bind_inspection(py::module_& module) {
  using namespace py::literals;
  using Described = std::tuple<std::string, int, std::string, bool>;
  const auto make = [](const Trainer& trainer, std::uint64_t seed, const std::vector<Described>& blocks,
                       int groups) {
    const std::map<std::string, Quantity> quantities = {{"parameter", Quantity::parameter},
                                                        {"rate", Quantity::rate_factor},
                                                        {"initial", Quantity::initial_state},
                                                        {"control", Quantity::control}};
    const std::map<std::string, Level> levels = {
        {"shared", Level::shared}, {"group", Level::group}, {"run", Level::run}};
    std::vector<Inspection::Extra> extras;
    for (const auto& [quantity, index, level, logarithmic] : blocks)
      extras.push_back({quantities.at(quantity), index, levels.at(level), logarithmic});
    return std::make_unique<Inspection>(trainer.problem(), seed, extras, groups);
  };
  py::class_<Inspection>(module, "Inspection", py::module_local())
      .def(py::init(make), "trainer"_a, "seed"_a = 0, "blocks"_a = py::list(), "groups"_a = 1,
           py::keep_alive<1, 2>())
      .def(
          "linearise",
          [](Inspection& inspection, const std::optional<Array>& shift) {
            const auto [residuals, jacobian] =
                inspection.linearise(shift ? to_eigen(*shift) : Vector(Vector::Zero(inspection.size())));
            return std::pair(from_eigen(residuals), py::array_t<double, py::array::f_style>(
                                                        {jacobian.rows(), jacobian.cols()}, jacobian.data()));
          },
          "shift"_a = py::none())
      .def(
          "solve",
          [](Inspection& inspection, const Array& shift, bool exact) {
            const auto [step, inverse_diagonal, log_determinant] = inspection.solve(to_eigen(shift), exact);
            return std::tuple(from_eigen(step), from_eigen(inverse_diagonal), log_determinant);
          },
          "shift"_a, "exact"_a)
      .def("iterate", &Inspection::iterate);
}

}  // namespace hybridfit::bindings
