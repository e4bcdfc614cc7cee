#include "prediction/at_points.hpp"

#include "prediction/arguments.hpp"
#include "solver/numbers.hpp"

namespace hybridfit {
namespace {

/// A state, an input or the time.
struct Coordinate {
  std::string name;
  int slot = 0;
  double stand_in = 0;  ///< for when it is not given
  bool has_default = false;
  std::optional<Values> values{};

  double at(std::size_t point) const {
    return values ? (*values)[values->size() == 1 ? 0 : point] : stand_in;
  }
};

/// Without a default, a stand-in only reaches the test of whether a rate consumes a state that has run out.
/// So it has the usual sign, and is clear of 0.
std::vector<Coordinate> coordinates_of(const Ensemble& ensemble, const PointValues& given) {
  const ModelData& data = ensemble.data;
  std::vector<Coordinate> coordinates;
  for (int i = 0; i < length(ensemble.state_names); ++i) {
    const StateScale& scale = data.structure.scales[i];
    const double typical = data.typical_states[i];
    coordinates.push_back(
        {ensemble.state_names[i], i, std::abs(typical) > scale.fade ? typical : scale.size});
  }
  for (int s = 0; const Signal& signal : ensemble.equations.signals) {
    const Input& input = data.process.inputs[signal.input];
    const double typical = data.typical_inputs[s++];
    if (input.missing && !given.contains(input.name)) {
      coordinates.push_back({signal.name, signal.slot, signal.slope ? 0 : *input.missing, true});
    } else {
      coordinates.push_back({signal.name, signal.slot, typical != 0 ? typical : 1});
    }
  }
  coordinates.push_back({"t", ensemble.equations.layout.time});

  const std::vector<std::string> names = names_of(coordinates);
  for (const auto& [name, values] : given)
    coordinates[place_of(name, names, "state or input")].values = values;
  return coordinates;
}

/// A rate, a term or an output.
struct Target {
  std::string name;
  int column = 0;  ///< of Dynamics::table
  std::vector<const Coordinate*> needs{};

  std::vector<std::string> absent() const {
    std::vector<std::string> names;
    for (const Coordinate* need : needs)
      if (!need->values && !need->has_default) names.push_back(need->name);
    return names;
  }
};

std::vector<Target> find_targets(const Ensemble& ensemble, const std::vector<std::string>& wanted,
                                 const std::vector<Coordinate>& coordinates) {
  const Equations& equations = ensemble.equations;
  const Expressions& written = equations.expressions;
  std::vector<std::string> names = ensemble.output_names;
  for (const Definition& term : equations.process.terms) names.push_back(term.name);
  names.insert(names.end(), equations.process.network.outputs.begin(),
               equations.process.network.outputs.end());
  Exprs values = written.outputs;
  for (const Exprs* group : {&written.terms, &written.rates})
    values.insert(values.end(), group->begin(), group->end());

  std::vector<Target> targets;
  for (const std::string& name : wanted) {
    const int place = static_cast<int>(place_of(name, names, "rate, term or output"));
    Exprs roots = equations.uses_network({values[place]}) ? written.network_inputs : Exprs();
    roots.push_back(values[place]);
    const std::vector<int> used = equations.graph.variables(roots);
    Target& target = targets.emplace_back(Target{name, table_layout(equations).outputs + place});
    for (const Coordinate& coordinate : coordinates)
      if (std::ranges::binary_search(used, coordinate.slot)) target.needs.push_back(&coordinate);
  }
  return targets;
}

std::vector<Target> default_targets(const Ensemble& ensemble, const std::vector<Coordinate>& coordinates) {
  const Process& process = ensemble.data.process;
  if (ensemble.equations.has_network()) return find_targets(ensemble, process.network.outputs, coordinates);
  if (process.terms.empty())
    throw DataError("The model has neither a network nor terms. Name its rates under [terms].");
  std::vector<Target> targets = find_targets(ensemble, names_of(process.terms), coordinates);
  const auto is_open = [](const Target& target) { return !target.absent().empty(); };
  // If the given values settle no term, all are kept, so that the user is told what they need.
  const auto is_settled = [&](const Target& target) {
    return !is_open(target) &&
           std::ranges::any_of(target.needs, [](auto* need) { return need->values.has_value(); });
  };
  if (std::ranges::any_of(targets, is_settled)) std::erase_if(targets, is_open);
  return targets;
}

void add_member(const Ensemble& ensemble, int member, const std::vector<Coordinate>& coordinates,
                const std::vector<Target>& targets, std::vector<Column>& means) {
  const Function& table = ensemble.dynamics[member].table;
  const Numbers numbers(ensemble.equations, ensemble.data.members[member]);
  LaneBuffer frame = ensemble.dynamics[member].make_frame();
  numbers.write_coefficients(ensemble.equations.layout, frame.data());
  const std::size_t points = means[0].values.size();
  for (std::size_t first = 0; first < points; first += kLanes) {
    const int count = static_cast<int>(std::min<std::size_t>(kLanes, points - first));
    for (const Coordinate& coordinate : coordinates)
      for (int l = 0; l < count; ++l) frame[coordinate.slot][l] = coordinate.at(first + l);
    table.evaluate(frame.data(), numbers.weights);
    for (int k = 0; k < length(targets); ++k) {
      Lanes value = table.value(frame.data(), targets[k].column);
      // A comparison would hide a gap in the given values.
      for (const Coordinate* need : targets[k].needs)
        value = (frame[need->slot] == frame[need->slot]).select(value, frame[need->slot]);
      for (int l = 0; l < count; ++l) means[k].values[first + l] += value[l] / length(ensemble.dynamics);
    }
  }
}

}  // namespace

std::vector<Column> evaluate_at(const Ensemble& ensemble, const std::vector<std::string>& wanted,
                                const PointValues& given, std::size_t points) {
  for (const auto& [name, values] : given)
    if (values.size() != 1) check_size(values.size(), points, name.c_str());
  const std::vector<Coordinate> coordinates = coordinates_of(ensemble, given);
  const std::vector<Target> targets =
      wanted.empty() ? default_targets(ensemble, coordinates) : find_targets(ensemble, wanted, coordinates);
  std::vector<Column> means;
  for (const Target& target : targets) {
    if (const std::vector<std::string> absent = target.absent(); !absent.empty())
      throw DataError(text("'", target.name, "' depends on ", listed(absent), ". Give a value for each."));
    means.push_back({target.name, std::vector<double>(points)});
  }
  for (int member = 0; member < length(ensemble.dynamics); ++member)
    add_member(ensemble, member, coordinates, targets, means);
  return means;
}

}  // namespace hybridfit
