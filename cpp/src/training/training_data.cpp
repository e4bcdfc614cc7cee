#include "training/training_data.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "hybridfit/errors.hpp"
#include "prediction/tabulate.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

RunOverview describe(const Process& process, const Run& run, const Rows& rows, const Schedule& schedule,
                     const Samples& samples) {
  RunOverview overview{run.name,
                       run.test,
                       schedule.times.front(),
                       schedule.times.back(),
                       length(run.times),
                       static_cast<long>(rows.first(schedule.skipped_times)),
                       {},
                       {}};
  std::vector<long> counts(process.outputs.size());
  for (const Sample& sample : samples.values) ++counts[sample.output];
  for (int o = 0; o < length(counts); ++o) overview.samples[process.outputs[o].name] = counts[o];
  for (int e = 0; e < length(process.events); ++e)
    overview.events[process.events[e].name] = std::ranges::count(schedule.firings, e, &Firing::event);
  return overview;
}

/// The least change of a state that an output can show: its smallest given sigma, or 0 under a logarithm and
/// the like.
double resolution_of(const Equations& equations, const TrainingData& data, int state) {
  const Graph& graph = equations.graph;
  for (const Expr part : graph.parts(equations.expressions.outputs)) {
    const Node node = graph[part];
    const bool steep_at_zero = node.op == Op::log || node.op == Op::power || node.op == Op::sqrt;
    if (steep_at_zero && graph.uses({node.operands[0]}, state, state + 1)) return 0;
  }
  double least = kInfinity;
  for (int o = 0; o < length(data.sigmas); ++o)
    if (!equations.process.outputs[o].sigma.empty() && equations.state_of_output(o) == state)
      for (const SampledRun& run : data.runs)
        for (const Sample& sample : run.samples.values)
          if (sample.output == o) least = std::min(least, sample.sigma);
  return least;
}

/// Among the runs in which the state stays above 0.
double smallest_peak(const TrainingData& data, int state) {
  double least = kInfinity;
  for (const SampledRun& run : data.runs) {
    const std::vector<double>& values = run.samples.states[state].values;
    if (values.size() > 1 && std::ranges::min(values) > 0) least = std::min(least, std::ranges::max(values));
  }
  return least;
}

}  // namespace

Process with_outputs(Process process, const std::vector<Run>& runs) {
  if (!process.outputs.empty()) return process;
  std::vector<std::string> candidates = names_of(process.states);
  if (candidates.empty()) {
    candidates = names_of(process.terms);
    candidates.insert(candidates.begin(), process.network.outputs.begin(), process.network.outputs.end());
  }
  for (const std::string& name : candidates) {
    const auto has_values = [&](const Run& run) {
      const auto column = run.columns.find(name);
      return !run.test && column != run.columns.end() &&
             std::ranges::any_of(column->second, [](double cell) { return !std::isnan(cell); });
    };
    if (std::ranges::any_of(runs, has_values) &&
        std::ranges::count(process.events, name, &Event::volume) == 0)
      process.outputs.push_back({name});
  }
  return process;
}

TrainingData::TrainingData(const Equations& equations, const std::vector<Run>& all, const Settings& settings,
                           const Plugins& plugins, Overview& overview) {
  const Process& process = equations.process;
  check_interpolators(equations, plugins);
  std::vector<Moments> values(process.outputs.size()), given_sigmas(values.size());
  std::set<std::string> names;
  for (const Run& run : all) {
    if (!names.insert(run.name).second)
      throw DataError(text("Two runs are called '", run.name, "'. Rename one."));
    const Rows rows(run);
    Schedule schedule = make_schedule(equations, rows, plugins, overview.warnings);
    check_step_count(schedule, settings.dt);
    Samples samples = read_samples(equations, rows, schedule);
    overview.runs.push_back(describe(process, run, rows, schedule, samples));
    if (run.test) {
      test_runs.push_back(std::move(schedule));
      continue;
    }
    for (int o = 0; o < length(values); ++o)
      if (const Cells* cells = rows.column(process.outputs[o].name))
        for (const double cell : *cells) values[o].add(cell);
    for (const Sample& sample : samples.values) given_sigmas[sample.output].add(sample.sigma);
    overview.samples += length(samples.values);

    if (settings.error_evaluation == ErrorEvaluation::interpolated)
      fill_in_samples(equations, schedule, plugins, samples);
    Grid all_rows = grid_through_all_rows(schedule, samples.times),
         corners = grid_through_corners(equations, schedule, samples.times);
    runs.push_back({std::move(schedule), std::move(samples), std::move(all_rows), std::move(corners)});
  }

  for (int o = 0; o < length(values); ++o) {
    spreads.push_back(values[o].spread());
    sigmas.push_back(given_sigmas[o].count ? given_sigmas[o].mean : spreads[o]);
  }
  for (SampledRun& run : runs)
    for (Sample& sample : run.samples.values)
      if (std::isnan(sample.sigma)) sample.sigma = sigmas[sample.output];
  std::vector<double> durations;
  for (const SampledRun& run : runs)
    if (run.schedule.times.size() > 1)
      durations.push_back(run.schedule.times.back() - run.schedule.times.front());
  if (!durations.empty()) duration = quantile(durations, 0.5);
  overview.outputs = names_of(process.outputs);
  overview.spreads = spreads;
}

std::vector<StateScale> state_scales(const Equations& equations, const TrainingData& data,
                                     const std::vector<double>& peaks) {
  // A state that no output measures directly is needed as precisely, for its size, as the most precise
  // output.
  double precision = 0.25;
  for (int o = 0; o < length(data.sigmas); ++o)
    if (!equations.process.outputs[o].sigma.empty())
      precision = std::min(precision, 0.25 * data.sigmas[o] / data.spreads[o]);

  std::vector<StateScale> scales;
  for (int i = 0; i < equations.state_count(); ++i) {
    double lowest = 0, size = peaks.empty() || is_measured(data.runs, i) ? 0 : peaks[i];
    bool has_size = equations.process.states[i].fit;
    const auto see = [&](double value) {
      lowest = std::min(lowest, value);
      size = std::max(size, std::abs(value));
      has_size |= value != 0;
    };
    for (const SampledRun& run : data.runs) std::ranges::for_each(run.samples.states[i].values, see);
    for (const InitialValue& entry : equations.initial) {
      if (entry.state != i) continue;
      has_size |= !equations.graph.is_constant(entry.value);
      if (equations.graph.is_constant(entry.value)) see(equations.graph[entry.value].offset);
    }
    if (!(size > 0 && size < kInfinity)) size = 1;

    StateScale scale{size, precision * size};
    for (int o = 0; o < length(data.sigmas); ++o) {
      if (equations.state_of_output(o) != i) continue;
      scale.sigma = std::min(data.sigmas[o], size);
      for (const SampledRun& run : data.runs) std::ranges::for_each(run.samples.outputs[o].values, see);
    }
    const double resolution = std::max(resolution_of(equations, data, i), 1e-12 * size);
    scale.floor = std::min(1e-3 * size, resolution);
    // Wide enough not to make the balances needlessly stiff, and below whatever the samples can resolve.
    scale.fade =
        std::max(std::min({0.0005 * size, 2 * resolution, 0.01 * smallest_peak(data, i)}), 1e-6 * size);
    const std::optional<bool> nonnegative = equations.process.states[i].nonnegative;
    // Blank-corrected assays scatter a little below 0. Of a state that is never seen but at 0, nothing is
    // known.
    const bool may_be_signed = lowest < -0.04 * size || !(has_size || is_measured(data.runs, i));
    scale.guard = nonnegative     ? (*nonnegative ? Guard::strict : Guard::none)
                  : may_be_signed ? Guard::none
                                  : Guard::network;
    scales.push_back(scale);
  }
  return scales;
}

std::vector<double> working_sigmas(const Equations& equations, const TrainingData& data) {
  const std::vector<Output>& outputs = equations.process.outputs;
  Moments precision;
  for (int o = 0; o < length(outputs); ++o)
    if (!outputs[o].sigma.empty()) precision.add(std::log(data.sigmas[o] / data.spreads[o]));
  std::vector<double> sigmas(outputs.size());
  for (int o = 0; o < length(outputs) && equations.has_network(); ++o)
    if (outputs[o].sigma.empty())
      sigmas[o] = data.spreads[o] * std::clamp(std::exp(precision.mean), 0.03, 1.0);
  return sigmas;
}

double guess_start(const Equations& equations, const SampledRun& run, int state) {
  if (!std::isnan(run.schedule.start[state])) return run.schedule.start[state];
  const auto given = std::ranges::find(equations.initial, state, &InitialValue::state);
  if (given != equations.initial.end()) return equations.graph[given->value].offset;
  return run.samples.states[state].values.empty() ? 1 : run.samples.states[state].values[0];
}

std::vector<double> typical_inputs(const std::vector<SampledRun>& runs) {
  std::vector<double> means(runs[0].schedule.curves.size());
  for (const SampledRun& run : runs)
    for (int s = 0; s < length(means); ++s)
      means[s] += run.schedule.curves[s].at(run.schedule.times[0]) / length(runs);
  return means;
}

}  // namespace hybridfit
