// Slopes are taken midway between samples, where even straight segments
// give them to second order, and the inputs there are their means between those samples.
#include "observation/slopes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/plugin_lookup.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

const std::string& interpolation_of(const Equations& equations, int state) {
  static const std::string fallback = Output().interpolation;
  const auto reading = std::ranges::find(equations.readings, state, &Reading::state);
  const int output = reading != equations.readings.end()
                         ? reading->output
                         : index_of(equations.process.outputs, equations.process.states[state].name);
  return output >= 0 ? equations.process.outputs[output].interpolation : fallback;
}

class SlopeFinder {
 public:
  SlopeFinder(const Dynamics& dynamics, const Member& member, const SampledRun& run, const Plugins& plugins)
      : equations_(dynamics.equations),
        member_(member),
        run_(run),
        schedule_(run.schedule),
        solver_(dynamics),
        network_inputs_(equations_.graph, equations_.expressions.network_inputs, equations_.layout.size) {
    for (int i = 0; i < equations_.state_count(); ++i) {
      std::vector<double> cuts;
      for (const Firing& firing : run.schedule.firings)
        if (equations_.graph[equations_.expressions.events[firing.event][i]].variable != i)
          cuts.push_back(firing.time);
      const std::string& name = interpolation_of(equations_, i);
      // A starting value from [initial] is as good as a sample.
      Series series = run.samples.states[i];
      if (const double start = states_at(run.schedule.times[0], false)[i];
          std::isnan(value_at(series, run.schedule.times[0])) && !equations_.process.states[i].fit) {
        series.times.insert(series.times.begin(), run.schedule.times[0]);
        series.values.insert(series.values.begin(), start);
      }
      curves_.push_back(interpolate_between(series, cuts, interpolator_named(plugins, name), name,
                                            [&](double cut) { return states_at(cut, true)[i]; }));
    }
  }

  RunSlopes find() {
    RunSlopes found;
    const std::vector<double>& times = run_.samples.times;
    for (int k = 1; k < length(times) && equations_.state_count() > 0; ++k)
      add_balances(times[k - 1], times[k], found);
    for (auto sample = run_.samples.values.begin(); sample != run_.samples.values.end();) {
      const int time = sample->time;
      std::vector<Sample> targets;
      for (; sample != run_.samples.values.end() && sample->time == time; ++sample)
        if (sample->initial_state < 0 && equations_.is_fitted(equations_.expressions.outputs[sample->output]))
          targets.push_back(*sample);
      if (!targets.empty())
        add_point(variables(times[time], times[time]), targets, found.points.of_outputs, found.of_outputs);
    }
    return found;
  }

 private:
  /// Whether all states are known there, and the network's inputs are finite, as log(S) is not at a sample of
  /// 0.
  bool known(std::vector<double> variables) {
    const auto finite = [](const std::vector<double>& values) {
      return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    };
    variables.resize(equations_.layout.parameters);
    variables.insert(variables.end(), member_.parameters.begin(), member_.parameters.end());
    return finite(variables) && finite(network_inputs_(variables));
  }

  /// The samples at a time, before or after its events. NaN where they do not tell.
  std::vector<double> states_at(double time, bool after_events) {
    const bool at_start = time == schedule_.times[0];
    for (int i = 0; i < length(schedule_.initial); ++i)
      schedule_.initial[i] = value_at(run_.samples.states[i], time);
    const Grid grid = {{time, true}};
    const RunView run[] = {{&schedule_, &grid}};
    solver_.begin(run, Numbers(equations_, member_), {});

    std::vector<bool> unknown;
    for (int i = 0; i < length(schedule_.initial); ++i)
      unknown.push_back(std::isnan(schedule_.initial[i]) && (!at_start || equations_.process.states[i].fit));
    for (const Firing& firing : schedule_.firings) {
      if (firing.time != time || !after_events) continue;
      solver_.fire(firing.event, Lanes::Constant(firing.amount), Lanes::Ones());
      std::vector<bool> spread;
      for (const Expr value : equations_.expressions.events[firing.event])
        spread.push_back(equations_.is_fitted(value) ||
                         std::ranges::any_of(equations_.graph.variables({value}),
                                             [&](int v) { return v < length(unknown) && unknown[v]; }));
      unknown = spread;
    }
    std::vector<double> states;
    for (int i = 0; i < length(unknown); ++i)
      states.push_back(unknown[i] || solver_.failed(0) ? kMissing : solver_.states()[i][0]);
    return states;
  }

  std::vector<double> variables(double from, double to) const {
    const double middle = (from + to) / 2;
    std::vector<double> values(equations_.layout.before);
    for (int i = 0; i < length(curves_); ++i) {
      const Stretch* stretch = stretch_at(curves_[i], middle);
      values[i] = stretch ? stretch->curve.at(middle) : value_at(run_.samples.states[i], middle);
    }
    values[equations_.layout.time] = middle;
    for (int s = 0; s < length(equations_.signals); ++s)
      values[equations_.signals[s].slot] =
          to > from ? run_.schedule.curves[s].mean(from, to) : run_.schedule.curves[s].at(from);
    return values;
  }

  /// Until the slopes' spread is known, a target's sigma is the time between its samples.
  void add_balances(double from, double to, RunSlopes& found) {
    std::vector<Sample> targets;
    for (int i = 0; i < length(curves_); ++i) {
      const Stretch* stretch = stretch_at(curves_[i], (from + to) / 2);
      if (!stretch || !equations_.is_fitted(equations_.expressions.balances[i])) continue;
      const Curve piece{{stretch->curve.pieces[stretch->curve.piece_at((from + to) / 2)]}};
      targets.push_back({0, i, piece.slope().at((from + to) / 2), to - from});
    }
    if (!targets.empty())
      add_point(variables(from, to), targets, found.points.of_balances, found.of_balances);
  }

  void add_point(std::vector<double> point, const std::vector<Sample>& targets,
                 std::vector<std::vector<double>>& points, std::vector<Sample>& all_targets) {
    if (!known(point)) return;
    for (const Sample& target : targets) all_targets.emplace_back(target).time = length(points);
    points.push_back(std::move(point));
  }

  const Equations& equations_;
  const Member& member_;
  const SampledRun& run_;
  Schedule schedule_;  ///< a copy, to be started at any time
  Solver solver_;
  Formula network_inputs_;
  std::vector<std::vector<Stretch>> curves_;
};

void check_states(const Equations& equations, const RunSet& data, const Plugins& plugins) {
  for (int i = 0; i < equations.state_count(); ++i) {
    const std::string &name = equations.process.states[i].name,
                      &interpolation = interpolation_of(equations, i);
    if (!data.is_measured(i))
      throw StudyError(text("Differential learning needs samples of every state, and '", name,
                            "' is not measured. Use learning = \"sensitivity\"."));
    if (!interpolator_named(plugins, interpolation).has_slope())
      throw StudyError(text("Differential learning needs the slope of '", name, "', and the interpolation ",
                            interpolation, " has none. Use Linear or Hermite for outputs.", name, "."));
  }
}

/// A slope's sigma is the spread of that state's slopes, and more between samples that are unusually close.
void set_sigmas(int states, std::vector<RunSlopes>& runs) {
  std::vector<std::vector<Sample*>> targets(states);
  for (RunSlopes& run : runs)
    for (Sample& target : run.of_balances) targets[target.output].push_back(&target);
  for (const std::vector<Sample*>& of_state : targets) {
    std::vector<double> gaps;
    for (const Sample* target : of_state) gaps.push_back(target->sigma);
    const double usual = quantile(gaps, 0.5);
    Moments slopes;
    for (const Sample* target : of_state)
      if (target->sigma > usual / 2) slopes.add(target->value);
    for (Sample* target : of_state) target->sigma = slopes.spread() * std::max(1.0, usual / target->sigma);
  }
}

}  // namespace

double amplification(const Equations& equations, const Member& member, const std::vector<RunSlopes>& runs) {
  const int states = equations.state_count();
  Graph graph = equations.graph;
  Exprs jacobian;
  for (int j = 0; j < states; ++j)
    for (const Expr entry : graph.derivatives(equations.expressions.balances, j)) jacobian.push_back(entry);
  Formula slopes(graph, jacobian, equations.layout.rates() + length(member.weights));
  std::vector<Moments> values(states);
  for (const RunSlopes& run : runs)
    for (const std::vector<double>& point : run.points.of_balances)
      for (int j = 0; j < states; ++j) values[j].add(point[j]);

  std::vector<std::vector<double>> ratios(states);
  for (const RunSlopes& run : std::span(runs).first(std::min(length(runs), kLanes))) {
    std::vector<double> entries;
    for (int point = -1; const Sample& target : run.of_balances) {
      if (std::exchange(point, target.time) != target.time) {
        std::vector<double> variables = run.points.of_balances[point];
        variables.resize(equations.layout.parameters);
        variables.insert(variables.end(), member.parameters.begin(), member.parameters.end());
        variables.resize(equations.layout.rates(), 1);
        variables.insert(variables.end(), member.weights.begin(), member.weights.end());
        entries = slopes(variables);
      }
      double change = 0;
      for (int j = 0; j < states; ++j)
        change += std::abs(entries[j * states + target.output]) * std::sqrt(values[j].variance());
      if (std::isfinite(change)) ratios[target.output].push_back(change / target.sigma);
    }
  }
  double largest = 0;
  for (const std::vector<double>& of_state : ratios) largest = std::max(largest, quantile(of_state, 0.5));
  return largest;
}

std::vector<RunSlopes> find_slopes(const Dynamics& dynamics, const Member& member, const RunSet& data,
                                   const Plugins& plugins) {
  check_states(dynamics.equations, data, plugins);
  std::vector<RunSlopes> found;
  for (const SampledRun& run : data.runs) found.push_back(SlopeFinder(dynamics, member, run, plugins).find());
  if (std::ranges::all_of(
          found, [](const RunSlopes& run) { return run.of_balances.empty() && run.of_outputs.empty(); }))
    throw StudyError(
        "Differential learning finds no two samples of all states without an event between them. Use "
        "learning = \"sensitivity\".");
  set_sigmas(dynamics.equations.state_count(), found);
  return found;
}

}  // namespace hybridfit
