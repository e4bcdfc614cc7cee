#include "solver/stepper.hpp"

#include <algorithm>

namespace hybridfit {
namespace {

constexpr int kNewtonIterations = 10;

/// The larger of two errors. Unlike max(), it keeps a NaN in either.
Lanes worse(const Lanes& a, const Lanes& b) {
  return a.binaryExpr(b, Eigen::internal::scalar_max_op<double, double, Eigen::PropagateNaN>());
}

}  // namespace

Stepper::Stepper(const Dynamics& dynamics)
    : frame(dynamics.make_frame()),
      feed(dynamics.equations),
      dynamics_(dynamics),
      size_(dynamics.balances.size()),
      matrix_(dynamics.balances) {
  for (LaneBuffer* vector : {&states, &next, &floors, &base_, &guess_, &update_, &inverse_yardsticks_})
    room(*vector, size_);
  room(slopes_, kImplicitStages * size_);
}

// Small states are held to a relative error, as growth amplifies it; large ones to their sigma.
Lanes Stepper::yardstick(int state, const Lanes& magnitude) const {
  const StateScale& scale = dynamics_.scales[state];
  return magnitude.max(floors[state]).min(scale.sigma).max(magnitude * (scale.sigma / scale.size));
}

HYBRIDFIT_KERNEL void Stepper::attempt(const Clock& clock, const Step& step, double tolerance,
                                       Lanes* records) {
  const Function& balances = dynamics_.balances;
  const int n = size_;
  const int stages = step.stages(), evaluated = std::max(stages, kExplicitStages + (tolerance > 0));
  Lanes* const point = frame.data();
  unsolved_.setZero();

  for (int stage = 0; stage < evaluated; ++stage) {
    if (stage != 2 || step.any_implicit)  // the middle stages of RK4 share their time
      feed.write((clock.now + step.c(stage)).min(clock.latest).max(clock.earliest), point);
    const Lanes* sum = states.data();
    for (int j = 0; j < stage; ++j) {
      if (!step.couples(stage, j)) continue;
      const Lanes a = step.a(stage, j);
      const Lanes* k = slopes(j);
      for (int i = 0; i < n; ++i) point[i] = sum[i] + a * k[i];
      sum = point;
    }
    if (stage == 0) std::copy_n(sum, n, point);

    if (step.solves(stage)) {
      solve_stage(step, stage, tolerance);
    } else {
      balances.evaluate(point, weights);
      Lanes* k = slopes(stage);
      for (int i = 0; i < n; ++i) k[i] = balances.value(point, i);
    }
    if (records && stage < stages) balances.record(point, records + stage * balances.record_size());
  }

  const Lanes b[] = {step.b(0), step.b(1), step.b(2), step.b(3)};
  error = unsolved_;
  for (int i = 0; i < n; ++i) {
    next[i] =
        states[i] + (b[0] * slopes(0)[i] + b[1] * slopes(1)[i] + b[2] * slopes(2)[i] + b[3] * slopes(3)[i]);
  }
  for (int stage = kExplicitStages; stage < stages; ++stage) {
    const Lanes weight = step.b(stage);
    for (int i = 0; i < n; ++i) next[i] += weight * slopes(stage)[i];
  }
  for (int i = 0; i < n; ++i) error += next[i] * 0;  // NaN unless finite
  if (tolerance > 0) {
    estimate_stiffness(step);
    estimate_error(step, tolerance);
  }
  error = (error == error).select(error, Lanes::Constant(kInfinity));
}

// Newton's method for Y = base + gain * f(Y). The stages share one matrix for as long as it serves. A lane
// that has converged stands still, so that its result does not depend on its neighbours.
[[gnu::noinline]] HYBRIDFIT_KERNEL void Stepper::solve_stage(const Step& step, int stage, double tolerance) {
  const Function& balances = dynamics_.balances;
  const Lanes gain = step.a(stage, stage);
  const double accuracy = tolerance > 0 ? 0.05 * tolerance : 1e-12;
  Lanes* const point = frame.data();
  Lanes* const k = slopes(stage);
  for (int i = 0; i < size_; ++i) {
    base_[i] = point[i];
    // Along the line through the last stage, as a slope would carry the fast modes far off.
    point[i] =
        choose(gain,
               stage == 1 ? states[i]
                          : states[i] + (guess_[i] - states[i]) * (kEsdirk.c[stage] / kEsdirk.c[stage - 1]),
               base_[i]);
  }

  Lanes open = gain, last_change = Lanes::Zero();
  for (int iteration = 0; iteration < kNewtonIterations; ++iteration) {
    balances.evaluate(point, weights);
    const bool fresh = iteration % 2 == 0 && (iteration > 0 || stage == 1);
    if (fresh) {
      balances.differentiate(point);
      matrix_.renew_jacobian(point, weights, open);
      matrix_.factorise(gain);
    }
    for (int i = 0; i < size_; ++i) update_[i] = base_[i] + gain * balances.value(point, i) - point[i];
    matrix_.solve(update_.data());

    Lanes change = Lanes::Zero();
    for (int i = 0; i < size_; ++i) {
      guess_[i] = choose(open, point[i] + update_[i], guess_[i]);
      change = worse(change, update_[i].abs() / yardstick(i, point[i].abs()));
    }
    // Under a matrix that is too stiff, the changes are small without shrinking.
    const Lanes enough =
        fresh ? Lanes::Constant(accuracy) : Lanes((0.5 * last_change).max(1e-3 * accuracy).min(accuracy));
    open = (change <= enough).select(Lanes::Zero(), open);
    last_change = change;
    if (!any(open)) break;
    for (int i = 0; i < size_; ++i) point[i] = choose(open, guess_[i], point[i]);
  }
  unsolved_ = choose(open, Lanes::Constant(kInfinity), unsolved_);
  // Taking the slope from the solution, not from f, keeps stiffness from amplifying what Newton left over.
  for (int i = 0; i < size_; ++i)
    k[i] = choose(gain, (guess_[i] - base_[i]) / gain, balances.value(point, i));
}

void Stepper::estimate_error(const Step& step, double tolerance) {
  const Lanes e[] = {step.error(0), step.error(1), step.error(2),
                     step.error(3), step.error(4), step.error(5)};
  // For a pure decay, RK4's estimate has a root at a stiffness of 1. That decay's true error is its floor.
  const Lanes linear =
      choose(step.implicit, Lanes::Zero(), step.length * stiffness.min(3.0).square() * (1.0 / 30));
  Lanes largest = Lanes::Zero();
  for (int i = 0; i < size_; ++i) {
    Lanes estimate = e[0] * slopes(0)[i];
    for (int stage = 1; stage <= kExplicitStages; ++stage) estimate += e[stage] * slopes(stage)[i];
    if (step.any_implicit) estimate += e[kImplicitStages - 1] * slopes(kImplicitStages - 1)[i];
    largest = largest.max(estimate.abs().max(linear * (slopes(2)[i] - slopes(1)[i]).abs()) *
                          inverse_yardsticks_[i]);
    error += estimate * 0;
  }
  error += largest * (1 / tolerance);
}

void Stepper::estimate_stiffness(const Step& step) {
  // The middle stages of RK4 share a time, and lie (k2 - k1) * length / 2 apart.
  Lanes response = Lanes::Zero(), distance = Lanes::Constant(1e-300);
  for (int i = 0; i < size_; ++i) {
    inverse_yardsticks_[i] = 1 / yardstick(i, states[i].abs().max(next[i].abs()));
    response += (slopes(2)[i] - slopes(1)[i]).abs() * inverse_yardsticks_[i];
    distance += (slopes(1)[i] - slopes(0)[i]).abs() * inverse_yardsticks_[i];
  }
  stiffness = 2 * response / distance;
  if (step.any_implicit) stiffness = choose(step.implicit, step.length * matrix_.fastest_rate(), stiffness);
}

Lanes Stepper::fastest_rate(const Lanes& time) {
  feed.write(time, frame.data());
  std::ranges::copy(states, frame.begin());
  dynamics_.balances.evaluate(frame.data(), weights);
  dynamics_.balances.differentiate(frame.data());
  matrix_.compute_jacobian(frame.data(), weights);
  return matrix_.fastest_rate();
}

}  // namespace hybridfit
