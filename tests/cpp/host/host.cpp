// Predicts and trains on tables with missing cells, which a core built with fast math would misread.
#include <iostream>

#include "../stored.hpp"

namespace hf = hybridfit;

/// The host cannot trust its own tests for NaN, so it looks at the digits.
bool agree(double found, double expected, double tolerance) {
  return std::to_string(found).find("nan") == std::string::npos &&
         std::abs(found - expected) <= tolerance * (1 + std::abs(expected));
}

int main() {
  int wrong = 0;
  const std::vector<hf::Run> runs = stored::runs(), expected = stored::runs("predictions.csv");
  for (std::size_t run = 0; run < runs.size(); ++run)
    for (const hf::Column& column : stored::model().predict({runs[run]}, hf::standard_plugins()).columns)
      for (std::size_t row = 0; row < column.values.size(); ++row)
        wrong += !agree(column.values[row], expected[run].columns.at(column.name)[row], 1e-5);

  hf::Process process;
  process.parameters = {{.name = "k", .start = 0.2}};
  process.states = {{"y", "-k * y"}};
  const hf::Run halving{
      .name = "A", .times = {0, 1, 2, 3, 4}, .columns = {{"y", {16, 8, std::stod("nan"), 2, 1}}}};
  const hf::Model model = hf::Trainer(process, {halving}, {}, hf::standard_plugins()).train();
  wrong += !agree(model.parameters()[0].value, std::log(2), 1e-3);

  std::cout << wrong << " wrong values\n";
  return wrong != 0;
}
