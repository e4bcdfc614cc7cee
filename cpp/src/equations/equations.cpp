#include "equations/equations.hpp"

#include <set>
#include <utility>

#include "equations/analysis.hpp"
#include "equations/checks.hpp"
#include "equations/parsing.hpp"
#include "hybridfit/limits.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

std::vector<std::string> group_columns_of(const Process& process) {
  std::set<std::string> columns = {process.network.per};
  for (const Parameter& parameter : process.parameters) columns.insert(parameter.per);
  columns.erase("");
  return {columns.begin(), columns.end()};
}

std::vector<int> group_biases_of(const std::vector<int>& sizes) {
  std::vector<int> biases = counting(sizes.size() > 2 ? sizes[1] : 0, sizes[0] * sizes[1]);
  for (const int bias : counting(sizes.back(), static_cast<int>(weight_count(sizes)) - sizes.back()))
    biases.push_back(bias);
  return biases;
}

Layout layout_of(const Process& process, int biases, Constants constants) {
  int next = length(process.states);
  const auto take = [&](int count) { return std::exchange(next, next + count); };
  const int inputs = length(process.inputs);
  return {.states = length(process.states),
          .time = take(1),
          .inputs = take(inputs),
          .slopes = take(inputs),
          .before = take(inputs),
          .samples = take(length(process.outputs)),
          .amounts = take(length(process.events)),
          .parameters = take(length(process.parameters)),
          .factors = take(length(process.network.outputs)),
          .one = take(1),
          .biases = take(biases),
          .constants = take(constants == Constants::open ? length(process.constants) : 0),
          .size = next};
}

}  // namespace

Equations::Equations(Process described, Constants constants) : process(std::move(described)) {
  check_process(process);
  check_limit(static_cast<double>(weight_count(layer_sizes())) + length(process.parameters), limits::weights,
              "weights and parameters");
  group_columns = group_columns_of(process);
  if (!process.network.per.empty()) group_biases = group_biases_of(layer_sizes());
  layout = layout_of(process, length(group_biases), constants);
  parse_process(*this);
  analyse(*this);
}

int Equations::state_of_output(int output) const {
  const int variable = graph[expressions.outputs[output]].variable;
  return variable < layout.states ? variable : -1;
}

std::vector<int> Equations::layer_sizes() const {
  if (!has_network()) return {};
  std::vector<int> sizes(process.network.hidden_layers + 2, process.network.hidden_units);
  sizes.front() = length(process.network.inputs);
  sizes.back() = length(process.network.outputs);
  return sizes;
}

long weight_count(const std::vector<int>& layer_sizes) {
  long count = 0;
  for (int layer = 1; layer < length(layer_sizes); ++layer)
    count += (layer_sizes[layer - 1] + 1L) * layer_sizes[layer];
  return count;
}

}  // namespace hybridfit
