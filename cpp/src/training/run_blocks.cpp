#include "training/run_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "model/first_samples.hpp"
#include "support/statistics.hpp"
#include "training/group_blocks.hpp"

namespace hybridfit {
namespace {

/// Between runs, of the rates' logarithms: what the evidence chooses from, before the spreads are learned one
/// by one.
constexpr double kTriedSpreads[] = {0.02, 0.05, 0.12};

/// A state whose initial values can be estimated, and their present values; NaN in a run where it is exact.
struct FreeInitial {
  int state;
  std::vector<double> values;
  bool asked;  ///< it is free already, and needs no evidence
  bool logarithmic = false;
  double typical = 0, spread = 0;
};

/// A first sample that is the same in every run is a set point, and one of 0 says that nothing was there,
/// unless it is the rare low end of a noisy scatter.
std::vector<double> noisy_first_values(const Problem& problem, const Split& split, int state,
                                       const LearnedNoise* noise) {
  const int output = problem.equations.measuring_outputs[state];
  std::vector<double> values(problem.data.runs.size(), kMissing), seen, samples;
  for (const int run : split.train) {
    const Schedule& schedule = problem.data.runs[run].schedule;
    if (!starts_from_sample(problem.equations, schedule, state)) continue;
    seen.push_back(values[run] = problem.pilot.initial[run][state]);
    samples.push_back(std::abs(schedule.first_samples[output]));
  }
  if (seen.empty() || (seen.size() > 1 && std::ranges::min(seen) == std::ranges::max(seen))) return {};
  const double usual = quantile(samples, 0.5);
  const Observation at_zero{{0, output, 0, problem.data.sigmas[output]}};
  if (!noise || usual == 0 || square(usual) > 25 * noise->variance(at_zero))
    std::ranges::replace(values, 0.0, kMissing);
  return values;
}

std::vector<FreeInitial> free_initial(const Problem& problem, const Split& split, const Position& alike,
                                      const LearnedNoise* noise) {
  std::vector<FreeInitial> found;
  for (int i = 0; i < problem.equations.state_count(); ++i) {
    const State& state = problem.equations.process.states[i];
    const int own = alike.unknowns.find(Quantity::initial_state, i, Level::run);
    FreeInitial free{i, {}, own >= 0};
    if (own >= 0) {
      free.values.assign(problem.data.runs.size(), kMissing);
      for (const int run : split.train)
        if (alike.unknowns.blocks()[own].acts_on(run))
          free.values[run] = alike.unknowns.value(own, alike.values, run);
    } else if (!state.exact) {
      free.values = noisy_first_values(problem, split, i, noise);
    }
    std::vector<double> known = free.values;
    std::erase_if(known, [](double value) { return std::isnan(value); });
    if (known.empty()) continue;

    const double median = quantile(known, 0.5);
    free.logarithmic = problem.structure.scales[i].guard != Guard::none && median > 0;
    Moments scatter;
    for (double& value : free.values) {
      if (free.logarithmic && value <= 0) value = median;
      scatter.add(free.logarithmic ? std::log(value) : value / problem.structure.scales[i].size);
    }
    free.typical =
        free.logarithmic ? std::exp(scatter.mean) : scatter.mean * problem.structure.scales[i].size;
    free.spread = std::max(std::sqrt(scatter.variance()), 0.05);
    found.push_back(std::move(free));
  }
  return found;
}

struct Choice {
  bool noisy_first = true;
  double rate_spread = 0;
};

/// With `pooled`, a run's initial value is its deviation from a shared one. Otherwise it has no prior.
Position with_blocks(const Problem& problem, const Split& split, const Position& alike,
                     const std::vector<FreeInitial>& initial, const Choice& choice, bool pooled,
                     bool weights) {
  const Equations& equations = problem.equations;
  Member base = alike.unknowns.base();
  base.weights = alike.unknowns.member(alike.values).weights;
  std::vector<Block> blocks(alike.unknowns.blocks().begin(),
                            alike.unknowns.blocks().begin() + length(base.parameters));
  Unknowns::Options options = alike.unknowns.options();
  options.weights = weights;
  std::vector<bool> untrained(options.runs, true);
  for (const int run : split.train) untrained[run] = false;

  std::ranges::copy_if(alike.unknowns.blocks(), std::back_inserter(blocks),
                       [](const Block& block) { return block.grouping >= 0; });
  // What has a value for each run already needs no second one.
  const auto varies = [&](Quantity quantity, int index) {
    return choice.rate_spread > 0 && alike.unknowns.find(quantity, index, Level::run) < 0;
  };

  for (int p = 0; p < length(base.parameters); ++p)
    if (varies(Quantity::parameter, p))
      blocks.push_back({blocks[p].name,
                        Quantity::parameter,
                        p,
                        Level::run,
                        {true, 1, blocks[p].transform.min, blocks[p].transform.max},
                        choice.rate_spread,
                        untrained});
  for (int j = 0; j < length(equations.exponents); ++j)
    if (varies(Quantity::rate_factor, j))
      blocks.push_back({equations.process.network.outputs[j],
                        Quantity::rate_factor,
                        j,
                        Level::run,
                        {!equations.exponents[j]},
                        choice.rate_spread,
                        untrained});
  for (const FreeInitial& free : initial) {
    if (!free.asked && !choice.noisy_first) continue;
    Block block{equations.process.states[free.state].name,
                Quantity::initial_state,
                free.state,
                Level::shared,
                {free.logarithmic, problem.structure.scales[free.state].size}};
    for (const double value : free.values) block.left_out.push_back(std::isnan(value));
    options.initial[free.state] = free.typical;
    if (pooled) blocks.push_back(block);
    block.level = Level::run;
    block.spread = pooled ? free.spread : kInfinity;
    if (!pooled || std::ranges::count(block.left_out, false) > 1) blocks.push_back(block);
  }

  Position position{{equations, base, blocks, options}, {}};
  const Unknowns& unknowns = position.unknowns;
  position.values.setZero(unknowns.size());
  position.values.head(unknowns.weights()) = alike.values.head(unknowns.weights());
  for (int p = 0; p < length(base.parameters); ++p)
    position.values[unknowns.position(p)] = alike.values[alike.unknowns.position(p)];
  copy_group_values(alike.unknowns, alike.values, unknowns, position.values);
  for (const FreeInitial& free : initial)
    if (const int b = unknowns.find(Quantity::initial_state, free.state, Level::run); b >= 0)
      for (const int run : split.train)
        if (!std::isnan(free.values[run]))
          position.values[unknowns.position(b, run)] =
              unknowns.blocks()[b].transform.unknown(free.typical, free.values[run]);
  return position;
}

/// The evidence for each choice, in the problem as linearised with every block that might be added.
class BlockEvidence {
 public:
  BlockEvidence(const Problem& problem, const BootSetup& boot, const Structure& structure,
                const Position& all, const Vector& decay, const LearnedNoise& noise, const Team& team)
      : all_(all),
        states_(problem.equations.process.states),
        decay_(decay),
        // Residuals follow their neighbours because runs differ, or because a network is still learning.
        unit_(noise.unit() * (problem.equations.has_network() ? noise.dependence() : 1)),
        sums_(NormalEquations::make(all.unknowns, true)),
        first_weights_(Vector::Zero(all.unknowns.size())) {
    const Dynamics dynamics(problem.equations, structure, boot.blank, all.unknowns.extras());
    Objective objective(dynamics, all.unknowns, problem.data.runs,
                        {boot.split.train, {}, boot.split.stretches}, problem.working_accuracy(), &team);
    finite_ = std::isfinite(objective.evaluate(all.values).cost);
    if (!finite_) return;
    objective.weigh(noise);
    Random unused{};
    objective.linearise(*sums_, unused);
    diagonal_ = sums_->curvature_diagonal();

    // What the first samples alone say: the same fit, with all other samples left out.
    struct FirstRows final : NoiseModel {
      void weigh(std::span<Observation> observations) const override {
        for (Observation& each : observations) each.weight *= each.time == 0;
      }
    };
    objective.weigh(FirstRows());
    const auto first = NormalEquations::make(all.unknowns, false);
    objective.linearise(*first, unused);
    first_weights_ = first->curvature_diagonal();
  }

  double unit() const { return unit_; }
  double of(const Choice& choice) {
    if (!finite_) return -kInfinity;
    const Unknowns& unknowns = all_.unknowns;
    Vector shift = 1e-9 * diagonal_.array() + 1e-12 * unit_, gradient = sums_->gradient;
    shift.head(unknowns.weights()) += decay_.head(unknowns.weights());
    gradient.head(unknowns.weights()) +=
        decay_.head(unknowns.weights()).cwiseProduct(all_.values.head(unknowns.weights()));
    double log_priors = 0;
    for (int i = unknowns.weights(); i < unknowns.size(); ++i) {
      const Block& block = unknowns.blocks()[unknowns.block_at(i)];
      if (block.grouping >= 0) {
        shift[i] += unit_ / square(block.spread),
            gradient[i] += unit_ / square(block.spread) * all_.values[i];
        continue;
      }
      const auto [lowest, highest] = unknowns.bounds(unknowns.block_at(i));
      const bool is_initial = block.quantity == Quantity::initial_state,
                 on_bound = all_.values[i] <= lowest || all_.values[i] >= highest;
      if (!on_bound && (block.level == Level::shared || (is_initial && states_[block.index].fit))) continue;
      const bool free = !on_bound && diagonal_[i] > 0 &&
                        (is_initial ? choice.noisy_first && first_weights_[i] > 0 : choice.rate_spread > 0);
      if (!(free && is_initial))
        shift[i] = free ? unit_ / square(choice.rate_spread) : 1e12 * (diagonal_[i] + unit_);
      log_priors += std::log(free && is_initial ? first_weights_[i] : shift[i]);
    }
    if (!sums_->factorise(shift)) return -kInfinity;
    Vector step = gradient;
    sums_->solve(step);
    return (step.dot(gradient) / unit_ - sums_->log_determinant() + log_priors) / 2;
  }

 private:
  const Position& all_;
  const std::vector<State>& states_;
  const Vector& decay_;
  double unit_;
  bool finite_;
  std::unique_ptr<NormalEquations> sums_;
  Vector diagonal_, first_weights_;
};

}  // namespace

Position with_noisy_first_samples(const Problem& problem, const Split& split, const Position& alike) {
  return with_blocks(problem, split, alike, free_initial(problem, split, alike, nullptr), {}, false, true);
}

std::optional<Position> let_runs_differ(const Problem& problem, const BootSetup& boot,
                                        const Structure& structure, const Position& alike,
                                        const Vector& decay, double gain, const LearnedNoise& noise,
                                        const Team& team) {
  const Strategy& strategy = problem.strategy;
  const std::vector<FreeInitial> initial = free_initial(problem, boot.split, alike, &noise);
  const bool several = boot.split.train.size() > 1,
             any_sampled = std::ranges::count(initial, false, &FreeInitial::asked) > 0;
  // Where the rates differ, the data is a laboratory's, and too coarse to prove a first sample exact.
  std::vector<Choice> choices = {{false, 0}};
  if (any_sampled) choices.push_back({true, 0});
  for (const double spread : kTriedSpreads)
    if (several) choices.push_back({any_sampled, spread});

  Choice best = choices[0];
  if (choices.size() > 1) {
    const bool frozen = alike.unknowns.weights() > strategy.weights_in_evidence;
    const Position all = with_blocks(problem, boot.split, alike, initial, choices.back(), false, !frozen);
    BlockEvidence evidence(problem, boot, structure, all, decay, noise, team);
    // Blocks would take the credit for what a frozen network has yet to learn.
    double most = evidence.of(best) + frozen * strategy.updates_ahead * gain / (2 * evidence.unit());
    for (const Choice& choice : std::span(choices).subspan(1)) {
      double value = evidence.of(choice) + choice.noisy_first * strategy.evidence_for_exact;
      if (choice.rate_spread > 0)
        value = std::max(value, evidence.of({false, choice.rate_spread}) - strategy.evidence_for_rates_alone);
      if (value > most) most = value, best = choice;
    }
  }
  if (!best.noisy_first && best.rate_spread == 0 && alike.unknowns.blocks_at(Level::run) == 0)
    return std::nullopt;
  return with_blocks(problem, boot.split, alike, initial, best, true, true);
}

}  // namespace hybridfit
