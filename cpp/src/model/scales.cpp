#include "model/scales.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// The least change of a state that an output can show: its smallest given sigma, or 0 under a logarithm and
/// the like.
double resolution_of(const Equations& equations, const RunSet& data, int state) {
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
          if (sample.output == o && sample.initial_state < 0) least = std::min(least, sample.sigma);
  return least;
}

/// Among the runs in which the state stays above 0.
double smallest_peak(const RunSet& data, int state) {
  double least = kInfinity;
  for (const SampledRun& run : data.runs) {
    const std::vector<double>& values = run.samples.states[state].values;
    if (values.size() > 1 && std::ranges::min(values) > 0) least = std::min(least, std::ranges::max(values));
  }
  return least;
}

}  // namespace

std::vector<StateScale> state_scales(const Equations& equations, const RunSet& data,
                                     const std::vector<double>& peaks) {
  // A state that no output measures directly is needed as precisely, for its size, as the most precise
  // output.
  double precision = 0.25;
  for (int o = 0; o < length(data.sigmas); ++o)
    if (!equations.process.outputs[o].sigma.empty())
      precision = std::min(precision, 0.25 * data.sigmas[o] / data.spreads[o]);

  std::vector<StateScale> scales;
  for (int i = 0; i < equations.state_count(); ++i) {
    double lowest = kInfinity, size = peaks.empty() || data.is_measured(i) ? 0 : peaks[i];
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
      for (const SampledRun& run : data.runs) {
        std::ranges::for_each(run.samples.outputs[o].values, see);
        // Below its detection limit, a state is as near to 0 as samples can show. A lone one may be a slip.
        const auto is_below = [&](const Sample& sample) { return sample.output == o && sample.censored < 0; };
        if (std::ranges::count_if(run.samples.values, is_below) > 1) see(0);
      }
    }
    const double resolution = std::max(resolution_of(equations, data, i), 1e-12 * size);
    scale.floor = std::min(1e-3 * size, resolution);
    // Wide enough not to make the balances needlessly stiff, and below whatever the samples can resolve.
    scale.fade =
        std::max(std::min({0.0005 * size, 2 * resolution, 0.01 * smallest_peak(data, i)}), 1e-6 * size);
    // Of a state that is never seen but at 0, nothing is known.
    const bool may_be_signed = lowest < kClearlyNegative * size || !(has_size || data.is_measured(i));
    scale.guard = may_be_signed ? Guard::none : lowest <= kRunOut * size ? Guard::observed : Guard::guessed;
    if (const std::optional<bool> declared = equations.process.states[i].nonnegative)
      scale.guard = *declared ? Guard::declared : Guard::none;
    scales.push_back(scale);
  }
  return scales;
}

std::vector<StateScale> scales_by_simulation(const Equations& equations, const RunSet& data,
                                             const Member& constant_rates, Integrator integrator) {
  std::vector<StateScale> scales = state_scales(equations, data, {});
  if (std::ranges::all_of(counting(equations.state_count()), [&](int i) { return data.is_measured(i); }))
    return scales;

  // The reports crowd towards the beginning, where a fast state has its peak.
  std::vector<Grid> grids;
  for (const SampledRun& run : data.runs) {
    std::vector<double> reports;
    for (int k = 1; k <= 64; ++k)
      reports.push_back(std::lerp(run.schedule.times.front(), run.schedule.times.back(), square(k / 64.0)));
    grids.push_back(grid_through_corners(equations, run.schedule, reports));
  }
  std::vector<RunView> runs;
  for (int run = 0; run < length(grids); ++run) runs.push_back({&data.runs[run].schedule, &grids[run]});
  const Stepping rough{
      .method = integrator, .tolerance = equations.has_network() ? 0.01 : 1e-4, .spare_steps = 20'000};
  // The first simulation controls its error by guessed sizes, so a second one checks it.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<double> peaks(scales.size());
    for (const Table& table :
         tabulate(constant_dynamics(equations, data, scales, constant_rates), constant_rates, rough, runs))
      for (int i = 0; i < length(peaks); ++i)
        peaks[i] = std::max(peaks[i], std::abs(table.diverged_at ? table.values(0, i)
                                                                 : table.values.col(i).abs().maxCoeff()));
    scales = state_scales(equations, data, peaks);
  }
  return scales;
}

Member unfitted_member(const Equations& equations, const RunSet& data) {
  Member member;
  const std::size_t rates = equations.expressions.rates.size();
  member.weights.assign(rates, 0);
  member.rate_offsets.assign(rates, 0);
  member.rate_scales.assign(rates, 1);
  for (const Parameter& parameter : equations.process.parameters)
    member.parameters.push_back(parameter.start);
  member.parameter_errors.assign(member.parameters.size(), kMissing);
  for (const int state : equations.fitted_states) {
    Moments guesses;
    for (const SampledRun& run : data.runs) guesses.add(guess_initial(equations, run, state));
    member.initial.push_back(guesses.mean);
  }
  return member;
}

Dynamics constant_dynamics(const Equations& equations, const RunSet& data, std::vector<StateScale> scales,
                           const Member& constant_rates) {
  Structure structure{.layer_sizes = {}, .scales = std::move(scales), .duration = data.duration};
  if (equations.has_network()) structure.layer_sizes = {0, length(constant_rates.weights)};
  return Dynamics(equations, without_fading(equations, structure), constant_rates);
}

double guess_initial(const Equations& equations, const SampledRun& run, int state) {
  if (!std::isnan(run.schedule.initial[state])) return run.schedule.initial[state];
  const auto given = std::ranges::find(equations.initial, state, &InitialValue::state);
  if (given != equations.initial.end()) return equations.graph[given->value].offset;
  return run.samples.states[state].values.empty() ? 1 : run.samples.states[state].values[0];
}

}  // namespace hybridfit
