#include "training/segments.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "data/swings.hpp"
#include "simulation/tabulate.hpp"

namespace hybridfit {
namespace {

/// So many between each two turns, but a segment has at least two sampled times, and two samples for each
/// state.
std::vector<int> cuts_of(const Samples& samples, const std::vector<double>& turns, int states,
                         double per_swing) {
  const std::vector<double>& times = samples.times;
  const int last = length(times) - 1;
  const double least = std::max(2.0 * states * last / length(samples.values), 2.0);
  std::vector<int> cuts = {0};
  for (int k = 0, from = 0; k <= length(turns); ++k) {
    const int to = k < length(turns)
                       ? static_cast<int>(std::ranges::lower_bound(times, turns[k]) - times.begin())
                       : last;
    for (int part = 1; part <= per_swing; ++part)
      if (const double cut = std::round(std::lerp(from, to, part / per_swing));
          cut - cuts.back() >= least && last - cut >= least)
        cuts.push_back(static_cast<int>(cut));
    from = to;
  }
  cuts.push_back(last);
  return cuts;
}

/// The line between the nearest samples, if both lie within the segments that meet at this time; else NaN.
double sampled_near(const Series& series, double before, double time, double after) {
  const long next = std::ranges::lower_bound(series.times, time) - series.times.begin();
  if (next == length(series.times) || next == 0 || series.times[next - 1] < before ||
      series.times[next] > after)
    return value_at(series, time);
  return std::lerp(series.values[next - 1], series.values[next],
                   (time - series.times[next - 1]) / (series.times[next] - series.times[next - 1]));
}

}  // namespace

Cuts find_cuts(const Equations& equations, const RunSet& data, const Strategy& strategy) {
  const bool all_seen = std::ranges::all_of(counting(equations.state_count()), [&](int i) {
    return data.is_measured(i) || !equations.is_fitted(equations.expressions.balances[i]);
  });
  const double per_swing = all_seen ? strategy.segments_per_swing : strategy.hidden_segments_per_swing;
  Cuts cuts;
  for (const SampledRun& run : data.runs) {
    const std::vector<double> turns = turning_times(run.samples, strategy.swing_share);
    const bool is_long =
        equations.state_count() > 0 && strategy.least_turns > 0 && length(turns) >= strategy.least_turns;
    cuts.push_back(is_long ? cuts_of(run.samples, turns, equations.state_count(), per_swing)
                           : std::vector{0, length(run.samples.times) - 1});
  }
  return std::ranges::any_of(cuts, [](const auto& of_run) { return of_run.size() > 2; }) ? cuts : Cuts{};
}

Segments::Segments(const RunSet& data, const Cuts& cuts, const Split& split, const Dynamics& dynamics,
                   const Member& member, const Stepping& stepping)
    : equations_(dynamics.equations), scales_(dynamics.scales) {
  for (const int run : split.train) {
    const Samples& samples = data.runs[run].samples;
    std::vector<double> states = data.runs[run].schedule.initial;
    std::vector<bool> sampled(states.size());
    for (int k = 1; k < length(cuts[run]); ++k) {
      split_.train.push_back(length(runs_));
      const auto stretches =
          split.stretches_of(run, samples.times[cuts[run][k - 1]], samples.times[cuts[run][k]]);
      split_.stretches.emplace_back(stretches.begin(), stretches.end());
      places_.push_back({run, k == 1, sampled});
      runs_.emplace_back(data.runs[run].segment(cuts[run][k - 1], cuts[run][k])).schedule.initial = states;
      if (k + 1 == length(cuts[run])) break;
      const RunView view[] = {{&runs_.back().schedule, &runs_.back().corners}};
      std::optional<Table> table;  // only for a state with no sample here
      for (int i = 0; i < length(states); ++i) {
        states[i] = sampled_near(samples.states[i], samples.times[cuts[run][k - 1]],
                                 samples.times[cuts[run][k]], samples.times[cuts[run][k + 1]]);
        sampled[i] = !std::isnan(states[i]);
        if (!sampled[i]) {
          if (!table) table = tabulate(dynamics, member, stepping, view)[0];
          states[i] = table->values(table->diverged_at ? 0 : table->values.rows() - 1, i);
        }
        if (scales_[i].guard != Guard::none) states[i] = std::max(states[i], scales_[i].floor);
      }
    }
  }
}

Position Segments::position(const Position& whole) const {
  const Unknowns& shared = whole.unknowns;
  std::vector<Block> blocks(shared.blocks().begin(),
                            shared.blocks().begin() + shared.blocks_at(Level::shared));
  for (int i = 0; i < length(scales_); ++i) {
    const State& state = equations_.process.states[i];
    Block& block = blocks.emplace_back(
        Block{state.name,
              Quantity::initial_state,
              i,
              Level::run,
              {false, scales_[i].size, scales_[i].guard == Guard::none ? -kInfinity : scales_[i].floor}});
    for (const Place& place : places_)
      block.left_out.push_back(place.first && !shared.frees(Quantity::initial_state, i, place.run));
  }
  Unknowns::Options options{.weights = shared.options().weights,
                            .runs = length(runs_),
                            .initial = std::vector<double>(scales_.size())};
  for (int k = 1; k <= length(places_); ++k)
    options.continued.push_back(k < length(places_) && !places_[k].first);
  Position position{{equations_, shared.base(), blocks, options}, {}};
  const Unknowns& unknowns = position.unknowns;
  position.values.setZero(unknowns.size());
  position.values.head(unknowns.shared()) = whole.values.head(unknowns.shared());
  for (int b = unknowns.blocks_at(Level::shared); b < length(blocks); ++b) {
    const int state = blocks[b].index, own = shared.find(Quantity::initial_state, state, Level::run);
    for (int k = 0; k < length(runs_); ++k)
      if (blocks[b].acts_on(k))
        position.values[unknowns.position(b, k)] =
            blocks[b].transform.unknown(0, places_[k].first ? shared.value(own, whole.values, places_[k].run)
                                                            : runs_[k].schedule.initial[state]);
  }
  return position;
}

Vector Segments::anchors(const Position& position) const {
  Vector anchors = position.values;
  for (int k = 0; k < length(places_); ++k)
    for (int i = 0; i < length(scales_); ++i)
      if (!places_[k].sampled[i]) anchors[position.unknowns.first_of_run(k) + i] = kMissing;
  return anchors;
}

Vector Segments::for_whole_runs(const Position& fitted, Position whole) const {
  const Unknowns& unknowns = whole.unknowns;
  whole.values.head(unknowns.shared()) = fitted.values.head(unknowns.shared());
  for (int state = 0; state < length(scales_); ++state) {
    const int from = fitted.unknowns.find(Quantity::initial_state, state, Level::run),
              to = unknowns.find(Quantity::initial_state, state, Level::run);
    for (int k = 0; k < length(runs_); ++k)
      if (places_[k].first && fitted.unknowns.blocks()[from].acts_on(k))
        whole.values[unknowns.position(to, places_[k].run)] = unknowns.blocks()[to].transform.unknown(
            unknowns.options().initial[state], fitted.unknowns.value(from, fitted.values, k));
  }
  return whole.values;
}

}  // namespace hybridfit
