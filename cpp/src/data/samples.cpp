#include "data/samples.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "expression/parser.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/plugin_lookup.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

Formula sigma_formula(const Process& process, const Output& output, std::vector<std::string>& columns) {
  Graph graph;
  const Expr sigma = parse(graph, output.sigma, "outputs." + output.name + ".sigma",
                           [&](const std::string& name, bool slope) {
                             if (slope) throw StudyError("a sigma cannot use der().");
                             if (const int constant = index_of(process.constants, name); constant >= 0)
                               return graph.constant(process.constants[constant].value);
                             if (name == output.name || name == "value") return graph.variable(0);
                             columns.push_back(name);
                             return graph.variable(length(columns));
                           });
  return Formula(graph, {sigma}, length(columns) + 1);
}

/// Unless it is `needed`, a sigma that cannot be worked out is NaN.
double sigma_on_row(Sigma& sigma, const Output& output, const Rows& rows, int time, std::size_t row,
                    bool needed) {
  const auto refuse = [&](const std::string& reason) {
    if (!needed) return kMissing;
    throw DataError(text("Run '", rows.run().name, "', ", rows.describe(row), ": outputs.", output.name,
                         ".sigma = \"", output.sigma, "\" ", reason));
  };
  std::vector<double> values = {(*rows.column(output.name))[row]};
  for (const std::string& name : sigma.columns()) {
    const Cells* cells = rows.column(name);
    values.push_back(cells && !std::isnan((*cells)[row]) ? (*cells)[row] : rows.mean(cells, time));
    if (std::isnan(values.back()))
      return refuse(text("needs a value in the column '", name, "' for this sample."));
  }
  const double result = sigma(values);
  if (!(result > 0 && result < kInfinity))
    return refuse(text("is ", result, " for the sample ", values[0],
                       ", but must be above 0. Add a floor, as in \"0.05 * value + 0.01\"."));
  return result;
}

/// Adds what the outputs say about states that have no samples of their own.
void add_readings(const Equations& equations, const Schedule& schedule, Samples& samples) {
  const Layout& layout = equations.layout;
  std::vector<double> variables(layout.size);
  for (const auto& [state, output, value] : equations.readings) {
    Formula formula(equations.graph, {value}, layout.size);
    const Series own = std::exchange(samples.states[state], {}), &measured = samples.outputs[output];
    std::map<double, double> values;
    for (int k = 0; k < length(measured.times); ++k) {
      const double time = variables[layout.time] = measured.times[k];
      for (int i = 0; i < layout.states; ++i) variables[i] = value_at(samples.states[i], time);
      for (int s = 0; s < length(equations.signals); ++s)
        variables[equations.signals[s].slot] = schedule.curves[s].at(time);
      variables[layout.samples + output] = measured.values[k];
      if (const double found = formula(variables)[0]; std::isfinite(found)) values[time] = found;
    }
    for (int k = 0; k < length(own.times); ++k) values[own.times[k]] = own.values[k];
    for (const auto& [time, found] : values) samples.states[state].add(time, found);
  }
}

}  // namespace

Sigma::Sigma(const Process& process, const Output& output)
    : formula_(sigma_formula(process, output, columns_)) {}

Samples read_samples(const Equations& equations, const Rows& rows, const Schedule& schedule,
                     bool sigmas_needed) {
  const Process& process = equations.process;
  const int start = schedule.skipped_times;
  Samples samples;
  for (const State& state : process.states)
    samples.states.push_back(rows.means(rows.column(state.name), start));
  std::vector<const Cells*> columns;
  std::vector<std::optional<Sigma>> sigmas(process.outputs.size());
  for (int o = 0; o < length(process.outputs); ++o) {
    columns.push_back(rows.column(process.outputs[o].name));
    samples.outputs.push_back(rows.means(columns.back(), start));
    if (!process.outputs[o].sigma.empty()) sigmas[o].emplace(process, process.outputs[o]);
  }

  add_readings(equations, schedule, samples);

  samples.times = {schedule.times[0]};
  for (int time = start; time < length(rows.times()); ++time) {
    for (int o = 0; o < length(columns); ++o) {
      const int state = time == start ? equations.state_of_output(o) : -1;
      const bool gives_initial = state >= 0 && process.states[state].name == process.outputs[o].name &&
                                 !process.states[state].fit && !std::isnan(schedule.initial[state]);
      if (!columns[o]) continue;
      const auto sides = rows.run().censored.find(process.outputs[o].name);
      for (std::size_t row = rows.first(time); row < rows.first(time + 1); ++row) {
        if (std::isnan((*columns[o])[row])) continue;
        if (samples.times.back() != rows.times()[time]) samples.times.push_back(rows.times()[time]);
        samples.values.push_back({length(samples.times) - 1, o, (*columns[o])[row], kMissing, true, 0,
                                  gives_initial ? state : -1});
        Sample& sample = samples.values.back();
        if (sigmas[o])
          sample.sigma =
              sigma_on_row(*sigmas[o], process.outputs[o], rows, time, row, sigmas_needed && !gives_initial);
        if (sides == rows.run().censored.end()) continue;
        sample.censored = sides->second[row];
        sample.value = rows.run().columns.at(sides->first)[row];
      }
    }
  }
  return samples;
}

void fill_in_samples(const Equations& equations, const Schedule& schedule, const Plugins& plugins,
                     Samples& samples) {
  std::vector<double> cuts;
  for (const Firing& firing : schedule.firings) cuts.push_back(firing.time);
  for (int o = 0; o < length(samples.outputs); ++o) {
    const std::string& name = equations.process.outputs[o].interpolation;
    const Series& series = samples.outputs[o];
    const auto stretches = interpolate_between(series, cuts, interpolator_named(plugins, name), name, {});
    Moments sigma;
    for (const Sample& sample : samples.values)
      if (sample.output == o && sample.initial_state < 0) sigma.add(sample.sigma);
    for (int time = 1; time < length(samples.times); ++time) {
      const Stretch* stretch = stretch_at(stretches, samples.times[time]);
      if (stretch && std::isnan(value_at(series, samples.times[time])))
        samples.values.push_back(
            {time, o, stretch->curve.at(samples.times[time]), sigma.count ? sigma.mean : kMissing, false});
    }
  }
  std::ranges::stable_sort(samples.values, {},
                           [](const Sample& sample) { return std::pair(sample.time, sample.output); });
}

std::vector<Stretch> interpolate_between(const Series& series, const std::vector<double>& cuts,
                                         const Interpolator& interpolator, const std::string& name,
                                         const std::function<double(double)>& after) {
  std::vector<Stretch> stretches;
  Series part;
  const auto close = [&] {
    if (length(part.times) >= std::max(interpolator.least_values(), 2))
      stretches.push_back({part.times.front(), part.times.back(), Curve::through(part, interpolator, name)});
    part = {};
  };
  auto cut = cuts.begin();
  for (int i = 0; i < length(series.times); ++i) {
    for (; cut != cuts.end() && *cut < series.times[i]; ++cut) {
      close();
      if (const double value = after ? after(*cut) : kMissing; std::isfinite(value)) part.add(*cut, value);
    }
    part.add(series.times[i], series.values[i]);
  }
  close();
  return stretches;
}

const Stretch* stretch_at(const std::vector<Stretch>& stretches, double time) {
  const auto found = std::ranges::lower_bound(stretches, time, {}, &Stretch::to);
  return found != stretches.end() && found->from < time ? &*found : nullptr;
}

double value_at(const Series& series, double time) {
  const auto found = std::ranges::lower_bound(series.times, time);
  return found != series.times.end() && *found == time ? series.values[found - series.times.begin()]
                                                       : kMissing;
}

}  // namespace hybridfit
