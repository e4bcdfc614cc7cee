#include "recipes/outlook.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "model/first_samples.hpp"
#include "prediction/member_mean.hpp"
#include "recipes/goal_terms.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// In standard deviations. This far out, two points have the normal distribution's fourth moment too, and
/// they lie about where a limit is decided.
constexpr double kDistance = 1.7320508075688772;
constexpr std::size_t kTraceBytes = std::size_t{1} << 28;

Equations watching(const Ensemble& ensemble, int terms) {
  Equations equations = ensemble.equations;
  const Expressions& named = equations.named;
  const int first = length(named.terms) - terms;
  Exprs watched(named.terms.begin() + first, named.terms.end());
  for (int k = 0; k < terms; ++k) watched.push_back(residual_variance(ensemble, first + k, equations.graph));
  for (int i = 0; i < equations.state_count(); ++i) watched.push_back(equations.graph.variable(i));
  watched.insert(watched.end(), named.network_inputs.begin(), named.network_inputs.end());
  equations.expressions.outputs = equations.graph.without_names(watched);
  equations.named.outputs = std::move(watched);
  return equations;
}

std::vector<Block> blocks_for(int controls, const std::vector<int>& states) {
  std::vector<Block> blocks;
  for (int c = 0; c < controls; ++c) blocks.push_back({"", Quantity::control, c});
  for (const int state : states) blocks.push_back({"", Quantity::initial_state, state});
  return blocks;
}

/// Adds weight * gap² and its derivatives.
void add_square(auto&& sum, double weight, const auto& gap) {
  sum += 2 * weight * gap[0] * gap;
  sum[0] -= weight * square(gap[0]);
}

}  // namespace

struct Outlook::Sums {
  Sloped typical;       ///< over the members, by time and output
  Sloped members;       ///< by member, time and term
  Sloped between_runs;  ///< the variance, by time and term
  Sloped learnable;     ///< the weighted gaps of the first term at the end, by trial and lane
};

Outlook::Outlook(const Ensemble& ensemble, int terms, Schedule schedule, std::vector<Control> controls,
                 std::vector<int> states)
    : ensemble_(ensemble),
      terms_(terms),
      equations_(watching(ensemble, terms)),
      schedule_(std::move(schedule)),
      states_(std::move(states)),
      unknowns_(equations_, ensemble.data.members[0], blocks_for(length(controls), states_),
                {.weights = false, .controls = controls}) {
  for (int k = terms; k > 0; --k)
    widenings_.push_back(widening(ensemble, length(equations_.named.terms) - k));
  const std::vector<Member>& members = ensemble.data.members;
  dynamics_.reserve(members.size()), workspaces_.reserve(members.size());
  for (const Member& member : members)
    workspaces_.emplace_back(dynamics_.emplace_back(equations_, ensemble.data.structure, member,
                                                    Extras{.rate_factors = true, .controls = true}),
                             nullptr);

  const InitialValues initial = infer_initial_values(ensemble, std::array{&schedule_})[0];
  const std::vector<Departure> departures = departures_of(ensemble, initial);
  // Each departure is taken to both sides, and as often as there are lanes for it.
  const int sides = 2 * length(departures), spare = kLanes - 1;
  trials_.resize(std::max(length(members), (sides + spare - 1) / spare));
  const int places = spare * length(trials_);
  for (int t = 0; t < length(trials_); ++t) {
    Trial& trial = trials_[t];
    trial.member = t % length(members);
    static_cast<Numbers&>(trial.numbers) = Numbers(equations_, members[trial.member]);
    room(trial.numbers.controls, controls.size());
    trial.initial.fill(initial.values);
    for (int lane = 1; lane < kLanes && sides > 0; ++lane) {
      const int side = (t * spare + lane - 1) % sides, copies = places / sides + (side < places % sides);
      depart(trial, lane, departures[side / 2], side % 2 ? -kDistance : kDistance);
      trial.weights[lane] = 1 / (2 * copies * square(kDistance));
      trial.learnable[lane] = departures[side / 2].learnable;
    }
  }
}

void Outlook::depart(Trial& trial, int lane, const Departure& departure, double distance) const {
  LaneBuffer& coefficients = trial.numbers.coefficients;
  const std::vector<Parameter>& parameters = equations_.process.parameters;
  for (int p = 0; p < length(parameters); ++p) {
    const double min = parameters[p].min.value_or(-kInfinity), max = parameters[p].max.value_or(kInfinity);
    double& value = coefficients[p][lane];
    value = std::clamp(changed(value, distance * departure.parameters[p], min >= 0), min, max);
  }
  for (int r = 0; r < length(departure.rates); ++r) {
    double& factor = coefficients[length(parameters) + r][lane];
    factor = changed(factor, distance * departure.rates[r], !equations_.exponents[r]);
  }
  for (int i = 0; i < length(departure.initial); ++i) {
    if (departure.initial[i] == 0) continue;
    double& value = trial.initial[lane][i];
    if (std::isnan(value))
      value = nominal_initial(dynamics_[trial.member], ensemble_.data.members[trial.member],
                              std::array{&schedule_})[0][i];
    value = changed(value, distance * departure.initial[i], dynamics_[0].scales[i].guard != Guard::none);
  }
}

void Outlook::watch(const std::vector<double>& times, double tolerance) {
  grid_ = grid_through_corners(equations_, schedule_, times);
  times_ = static_cast<int>(std::ranges::count(grid_, true, &Stop::report));
  if (times_ != length(times)) throw Error("The times must ascend from the run's start.");
  const Stepping stepping{.method = ensemble_.data.integrator,
                          .longest_step = ensemble_.data.dt.value_or(kInfinity),
                          .tolerance = tolerance,
                          .spare_steps = 20'000};
  for (Trial& trial : trials_) {
    std::vector<RunView> runs;
    for (const std::vector<double>& initial : trial.initial)
      runs.push_back({&schedule_, &grid_, initial.data()});
    trial.batch = std::make_unique<TrajectoryBatch>(dynamics_[trial.member], unknowns_, std::move(runs),
                                                    stepping, kTraceBytes / trials_.size());
    trial.usable = false;
  }
}

Prospects Outlook::evaluate(const Vector& values) {
  const int controls = length(unknowns_.options().controls);
  if (times_ == 0 || values.size() != controls + length(states_))
    throw Error("An outlook needs its times, and a value for each control and state.");
  for (Trial& trial : trials_) {
    for (int c = 0; c < controls; ++c) trial.numbers.controls[c].setConstant(values[c]);
    for (int i = 0; i < length(states_); ++i)
      trial.numbers.initial[states_[i]].setConstant(values[controls + i]);
    trial.batch->evaluate(trial.numbers, workspaces_[trial.member], {});
  }
  leave_out_runaways();
  return summarise(false);
}

Prospects Outlook::differentiate() { return summarise(true); }

/// As in a prediction, but a member also counts as diverged if one of its departing runs does.
void Outlook::leave_out_runaways() {
  const int outputs = length(equations_.named.outputs);
  std::vector<double> peaks;
  for (const Trial& trial : trials_) {
    double& peak = peaks.emplace_back(0);
    for (int time = 0; time < times_; ++time) {
      for (int i = 0; i < equations_.state_count(); ++i) {
        const Lanes& state = trial.batch->values()[time * outputs + 2 * terms_ + i];
        peak =
            state.allFinite() ? std::max(peak, std::abs(state[0]) / dynamics_[0].scales[i].size) : kInfinity;
      }
    }
  }
  std::vector<double> reordered = peaks;
  const double limit = runaway_peak(reordered);
  for (int t = 0; t < length(trials_); ++t) trials_[t].usable = peaks[t] < kInfinity && peaks[t] <= limit;
}

void Outlook::add_rows(int t, int time, const JacobianRows* slopes, Sums& sums) const {
  const Trial& trial = trials_[t];
  const int outputs = length(equations_.named.outputs), width = static_cast<int>(sums.typical.cols());
  const std::vector<int>& columns = trial.batch->columns().of_blocks;
  const bool stands_for_member = t == trial.member;
  for (int o = 0; o < outputs; ++o) {
    const Lanes& value = trial.batch->values()[time * outputs + o];
    const auto entry = [&](int c) -> const Lanes& {
      return c == 0 ? value : slopes->slopes[columns[c - 1] * slopes->stride + slopes->sources[o]];
    };
    for (int c = 0; c < width && stands_for_member; ++c) sums.typical(time * outputs + o, c) += entry(c)[0];
    if (o >= terms_) continue;

    const int row = time * terms_ + o;
    const Lanes pull = trial.weights * (value - value[0]);
    for (int c = 0; c < width; ++c) {
      const Lanes gap = entry(c) - entry(c)[0];
      sums.between_runs(row, c) += (c == 0 ? 1 : 2) * (pull * gap).sum();
      if (stands_for_member) sums.members(t * times_ * terms_ + row, c) = entry(c)[0];
      if (o == 0 && time + 1 == times_)
        sums.learnable.col(c).segment<kLanes>(t * kLanes) = trial.learnable * trial.weights.sqrt() * gap;
    }
  }
}

Sloped Outlook::excess_of(const Sloped& means) const {
  const Domain& domain = ensemble_.data.domain;
  const int outputs = length(equations_.named.outputs), states = equations_.state_count();
  const double reach = std::max(-2 * std::log(domain.threshold), 1e-12);  // a squared distance
  Sloped excess = Sloped::Zero(3 * times_, means.cols());
  excess.col(0).setConstant(-1);
  for (int time = 0; time < times_; ++time) {
    const int first_state = time * outputs + 2 * terms_, first_input = first_state + states;
    if (domain.exists() && reach < kInfinity) {
      const Eigen::ArrayXd point = means.col(0).segment(first_input, length(domain.means));
      const auto [distance, cluster] = domain.nearest({point.data(), domain.means.size()});
      const double share = std::sqrt(distance / reach + 1e-12);
      for (int i = 0; i < point.size(); ++i)
        excess.row(3 * time) += ((point[i] - domain.means[i]) / domain.spreads[i] - cluster->centre[i]) /
                                (square(cluster->width) * domain.spreads[i] * reach * share) *
                                means.row(first_input + i);
      excess(3 * time, 0) = share - 1;
    }
    for (int i = 0; i < length(domain.ranges); ++i) {
      const auto keep_largest = [&](int row, double edge, double side) {
        const double slope = side / dynamics_[0].scales[i].size;
        const double beyond = slope * (means(first_state + i, 0) - edge);
        if (!(beyond > excess(row, 0))) return;
        excess.row(row) = slope * means.row(first_state + i);
        excess(row, 0) = beyond;
      };
      const StateRange& range = domain.ranges[i];
      keep_largest(3 * time + 1, range.lowest, -1), keep_largest(3 * time + 1, range.highest, 1);
      if (means(first_state + i, 0) > range.held_from) keep_largest(3 * time + 2, range.held_to, -1);
    }
  }
  return excess;
}

Prospects Outlook::summarise(bool with_slopes) {
  const int outputs = length(equations_.named.outputs), members = length(dynamics_), rows = times_ * terms_;
  const int width = 1 + with_slopes * length(unknowns_.blocks());
  Sums sums{Sloped::Zero(times_ * outputs, width), Sloped::Zero(members * rows, width),
            Sloped::Zero(rows, width), Sloped::Zero(length(trials_) * kLanes, width)};
  const LaneBuffer wanted(with_slopes ? times_ * outputs : 0, Lanes::Ones());
  double usable_members = 0, usable_trials = 0;
  for (int t = 0; t < length(trials_); ++t) {
    Trial& trial = trials_[t];
    if (!trial.usable) continue;
    ++usable_trials, usable_members += t == trial.member;
    if (with_slopes)
      trial.batch->differentiate(
          trial.numbers, wanted.data(), workspaces_[trial.member],
          [&](const JacobianRows& found) { add_rows(t, found.first / outputs, &found, sums); });
    else
      for (int time = 0; time < times_; ++time) add_rows(t, time, nullptr, sums);
  }
  sums.typical /= usable_members;

  Prospects prospects{Sloped(rows, width),
                      sums.between_runs * (length(trials_) / usable_trials),
                      {},
                      Sloped::Zero(members + sums.learnable.rows(), width)};
  const double per_member = 1 / std::max(usable_members - 1, 1.0);
  for (int row = 0; row < rows; ++row) {
    const int term = row % terms_, output = row / terms_ * outputs + term;
    prospects.means.row(row) = sums.typical.row(output);
    auto variance = prospects.deviations.row(row);
    variance += sums.typical.row(output + terms_);
    for (int m = 0; m < members; ++m) {
      if (!trials_[m].usable) continue;
      const auto gap = sums.members.row(m * rows + row) - prospects.means.row(row);
      add_square(variance, per_member, gap);
      if (row == rows - terms_) prospects.doubts.row(m) = std::sqrt(per_member) * gap;
    }
    const double deviation = std::sqrt(std::max(variance[0], 0.0));
    variance *= deviation > 0 ? widenings_[term] / (2 * deviation) : 0;
    variance[0] = widenings_[term] * deviation;
  }
  prospects.doubts.bottomRows(sums.learnable.rows()) = sums.learnable;
  prospects.doubts *= widenings_[0];
  prospects.excess = excess_of(sums.typical);
  return prospects;
}

}  // namespace hybridfit
