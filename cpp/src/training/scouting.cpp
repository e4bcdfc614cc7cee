#include "training/scouting.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/swings.hpp"
#include "fitting/lane_fits.hpp"
#include "training/boots.hpp"

namespace hybridfit {
namespace {

/// One quantity of the search, and the unknowns between which its guesses are drawn.
struct Range {
  Block block;
  double centre, low, high;
};

/// A quantity that is positive is searched by its logarithm. Where it has no bound, the search reaches some
/// decades from its guess.
Range range_of(Block block, double guess, double size, const Strategy& strategy) {
  Transform& transform = block.transform;
  const double reach = strategy.scouted_decades * std::numbers::ln10;
  transform.logarithmic =
      transform.max > 0 && (transform.min >= 0 || (guess > 0 && std::isinf(transform.min)));
  if (transform.logarithmic) {
    const double centre = guess > 0 ? guess : std::min(size, transform.max);
    const double low = transform.min > 0 ? std::log(transform.min / centre) : -reach;
    return {block, centre, low, std::isinf(transform.max) ? reach : std::log(transform.max / centre)};
  }
  const double low = std::isinf(transform.min) ? guess - 10 * size : transform.min,
               high = std::isinf(transform.max) ? guess + 10 * size : transform.max;
  transform.scale = high > low ? (high - low) / (2 * reach) : 1;
  return {block, guess, transform.unknown(guess, low), transform.unknown(guess, high)};
}

/// The parameters, then the fitted initial values that no sample shows. Those are taken to be alike in all
/// runs.
std::vector<Range> ranges_of(const Problem& problem, const Member& blank) {
  const Equations& equations = problem.equations;
  std::vector<Range> ranges;
  for (int p = 0; p < length(blank.parameters); ++p) {
    const double guess = blank.parameters[p];
    ranges.push_back(
        range_of({"", Quantity::parameter, p, Level::run, transform_of(equations.process.parameters[p])},
                 guess, problem.pilot.constant.size_of(p, guess), problem.strategy));
  }
  for (int j = 0; j < length(equations.fitted_states); ++j) {
    const int state = equations.fitted_states[j];
    const StateScale& scale = problem.structure.scales[state];
    if (std::ranges::all_of(problem.data.runs,
                            [&](const SampledRun& run) { return run.samples.states[state].times.empty(); }))
      ranges.push_back(range_of({"",
                                 Quantity::initial_state,
                                 state,
                                 Level::run,
                                 {.min = scale.guard == Guard::none ? -kInfinity : 0}},
                                blank.initial[j], scale.size, problem.strategy));
  }
  return ranges;
}

Unknowns unknowns_over(const Equations& equations, Member base, const std::vector<Range>& ranges) {
  std::vector<Block> blocks;
  Unknowns::Options options{.runs = kLanes, .initial = std::vector<double>(equations.state_count())};
  for (const Range& range : ranges) {
    blocks.push_back(range.block);
    (range.block.quantity == Quantity::parameter ? base.parameters : options.initial)[range.block.index] =
        range.centre;
  }
  return {equations, base, blocks, options};
}

class Scouts {
 public:
  Scouts(const Strategy& strategy, const std::vector<Range>& ranges, LaneFits& fits, Random& random)
      : strategy_(strategy), ranges_(ranges), fits_(fits), random_(random) {}

  /// Empty if no guess gave a finite simulation.
  Vector search(double rounds) {
    for (int l = 0; l < kLanes; ++l) send_out(l);
    for (int round = 0; round < rounds && !agree(); ++round) {
      fits_.advance();
      for (int l = 0; l < kLanes; ++l)
        if (is_spent(l)) call_back(l), send_out(l);
    }
    for (int l = 0; l < kLanes; ++l) call_back(l);
    return best_.values;
  }

 private:
  struct Point {
    double cost = kInfinity;
    Vector values{};
  };

  Vector drawn() {
    return Vector::NullaryExpr(length(ranges_), [&](Eigen::Index i) {
      return std::lerp(ranges_[i].low, ranges_[i].high, random_.uniform());
    });
  }

  /// A false minimum mostly has a few parameters wrong, often so far that they no longer matter.
  Vector varied() {
    Vector values = drawn();
    const double kept = 1 - strategy_.redrawn_share * random_.uniform() * 2;
    for (int i = 0, certain = static_cast<int>(random_.bits() % ranges_.size()); i < values.size(); ++i)
      if (i != certain && random_.uniform() < kept)
        values[i] = std::clamp(best_.values[i] + strategy_.variant_scatter * random_.normal(), ranges_[i].low,
                               ranges_[i].high);
    return values;
  }

  void send_out(int l) {
    history_[l].clear();
    fresh_[l] = best_.values.size() == 0 || random_.uniform() >= strategy_.variant_share;
    fits_.begin(l, fresh_[l] ? drawn() : varied());
  }

  /// Whether a fit has stopped gaining, or gains too slowly to catch up with the best.
  bool is_spent(int l) {
    std::vector<double>& costs = history_[l];
    costs.push_back(std::log(fits_[l].cost + 1e-300));
    const int window = static_cast<int>(strategy_.scout_window);
    if (length(costs) <= window) return std::isinf(fits_[l].cost);
    const double gain = costs.end()[-1 - window] - costs.back();
    return gain < strategy_.scout_gain ||
           (best_.cost < kInfinity && gain * strategy_.scout_hope < costs.back() - std::log(best_.cost));
  }

  void call_back(int l) {
    const double cost = fits_[l].cost;
    if (fresh_[l] && cost < kInfinity) ends_.push_back(cost);
    if (cost < best_.cost) best_ = {cost, fits_[l].values};
  }

  /// Where most fresh guesses end at the best fit, there is little else to find.
  bool agree() const {
    const auto hits =
        std::ranges::count_if(ends_, [&](double cost) { return cost <= 1.02 * best_.cost + 1e-3; });
    return length(ends_) >= kLanes && 2 * hits >= length(ends_);
  }

  const Strategy& strategy_;
  const std::vector<Range>& ranges_;
  LaneFits& fits_;
  Random& random_;
  std::array<std::vector<double>, kLanes> history_;  ///< of the logarithm of each fit's cost
  std::array<bool, kLanes> fresh_{};
  std::vector<double> ends_;  ///< the last costs of the fresh guesses
  Point best_;
};

}  // namespace

Member scout(const Problem& problem, const BootSetup& boot, Random& random, const Team& team) {
  const Strategy& strategy = problem.strategy;
  const Equations& equations = problem.equations;
  Member found = boot.blank;
  const std::vector<Range> ranges = ranges_of(problem, found);
  if (ranges.empty()) return found;

  // Of a long record only the opening, as hardly any guess would keep in step with all of it.
  std::vector<SampledRun> runs;
  for (const int run :
       some_runs(length(problem.data.runs), static_cast<int>(strategy.scouted_runs), random).train) {
    const SampledRun& whole = problem.data.runs[run];
    const std::vector<double> turns =
        problem.cuts.empty() ? std::vector<double>{} : turning_times(whole.samples, strategy.swing_share);
    const std::vector<double>& times = whole.samples.times;
    const int last = static_cast<int>(strategy.scouted_turns) - 1;
    runs.push_back(
        last >= 0 && last < length(turns)
            ? whole.segment(0, static_cast<int>(std::ranges::lower_bound(times, turns[last]) - times.begin()))
            : whole);
  }
  Stepping stepping = working_accuracy(equations, problem.settings().integrator, strategy).stepping;
  stepping.tolerance = strategy.scout_tolerance;
  stepping.spare_steps = std::lround(strategy.scout_steps);
  const Unknowns unknowns = unknowns_over(equations, found, ranges);
  const Dynamics dynamics(equations, problem.structure, found);
  LaneFits fits(dynamics, unknowns, runs, stepping, team);

  const double rounds =
      std::min(strategy.scout_rounds * length(ranges), static_cast<double>(*problem.settings().iterations));
  const Vector best = Scouts(strategy, ranges, fits, random).search(rounds);
  for (int i = 0; i < best.size(); ++i) {
    const Block& block = ranges[i].block;
    const double value = block.transform.apply(ranges[i].centre, best[i]);
    if (block.quantity == Quantity::parameter) {
      found.parameters[block.index] = value;
    } else {
      found.initial[std::ranges::find(equations.fitted_states, block.index) -
                    equations.fitted_states.begin()] = value;
    }
  }
  return found;
}

}  // namespace hybridfit
