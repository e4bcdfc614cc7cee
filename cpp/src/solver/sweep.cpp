#include "solver/sweep.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace hybridfit {
namespace {

/// Enough evaluations to keep the product's tiles busy, and few enough for their deltas to stay in cache.
constexpr int kMostPending = 32;

}  // namespace

Sweep::Sweep(const Dynamics& dynamics)
    : dynamics_(dynamics),
      states_(dynamics.balances.size()),
      matrix_(dynamics.balances),
      frame_(dynamics.make_frame()) {}

void Sweep::begin(const double* weights, bool by_weights, int directions, Lanes* direct) {
  weight_columns_ = by_weights ? dynamics_.weight_count : 0;
  weights_ = weights;
  directions_ = directions;
  direct_ = direct;
  started_ = false;
  const int size = states_ * directions;
  clear(room(adjoints_, size), size);
  room(seeds_, size);
  room(stage_adjoints_, kImplicitStages * size);
  clear(direct + weight_columns_ * directions, length(dynamics_.coefficients) * directions);
}

void Sweep::prepare(const Function& function, const Lanes* record) {
  function.restore(record, frame_.data());
  function.differentiate(frame_.data());
}

void Sweep::pull(const Function& function, const Lanes* record, const Lanes* values, Lanes* states) {
  Lanes* deltas = nullptr;
  if (weight_columns_ == 0) {
    deltas = room(deltas_, function.delta_size() * directions_);
  } else if (!function.layers().empty()) {
    const bool continues =
        &function == pending_function_ && pending_record_ - record == pending_ * function.record_size();
    if (!continues || pending_ == kMostPending) multiply_out();
    if (pending_ == 0) pending_function_ = &function, pending_record_ = record;
    const std::size_t size = function.delta_size() * directions_;
    deltas = room(deltas_, (pending_ + 1) * size) + pending_ * size;
    ++pending_;
  }
  function.pull(frame_.data(), weights_,
                {directions_, values, states, direct_ + weight_columns_ * directions_, deltas});
}

void Sweep::multiply_out() {
  if (pending_ == 0) return;
  const Function& function = *pending_function_;
  for (const Layer& layer : function.layers()) {
    const int rows = layer.units * directions_;
    multiply(rows, layer.inputs + 1, pending_,
             {deltas_.data() + layer.deltas * directions_, 1, function.delta_size() * directions_},
             {pending_record_ + layer.record, -function.record_size(), 1},
             {direct_ + layer.weights * directions_, 1, rows}, started_ ? Result::add : Result::overwrite);
  }
  pending_ = 0;
  pending_function_ = nullptr;
  started_ = true;
}

void Sweep::finish() {
  multiply_out();
  if (!started_) clear(direct_, weight_columns_ * directions_);
}

HYBRIDFIT_KERNEL void Sweep::pull_values(const Function& function, const Lanes* record, const Lanes* values) {
  prepare(function, record);
  pull(function, record, values, stage_adjoints_.data());
  for (int i = 0; i < states_ * directions_; ++i) adjoints_[i] += stage_adjoints_[i];
}

void Sweep::pull_trace(const Trace& trace, int first, int last) {
  for (int e = last - 1; e >= first; --e) {
    const Trace::Entry& entry = trace.entries[e];
    if (entry.jump) {
      pull_jump(*entry.jump, entry.lanes, trace.at(entry.record));
    } else {
      pull_step(entry.step, trace.at(entry.record));
    }
  }
}

void Sweep::pull_jump(const Function& function, const Lanes& lanes, const Lanes* record) {
  for (int i = 0; i < states_ * directions_; ++i) {
    seeds_[i] = adjoints_[i] * lanes;
    adjoints_[i] -= seeds_[i];
  }
  pull_values(function, record, seeds_.data());
}

HYBRIDFIT_KERNEL void Sweep::pull_step(const Step& step, const Lanes* records) {
  const Function& balances = dynamics_.balances;
  const int size = states_ * directions_;
  Lanes *const adjoints = adjoints_.data(), *const seeds = seeds_.data();
  const auto of_stage = [&](int stage) { return stage_adjoints_.data() + stage * size; };

  const int stages = step.stages();
  for (int stage = stages - 1; stage >= 0; --stage) {
    const Lanes b = step.b(stage);
    if (stage + 1 == stages) {
      for (int i = 0; i < size; ++i) seeds[i] = b * adjoints[i];
    } else {
      const Lanes a = step.a(stage + 1, stage), *next = of_stage(stage + 1);
      for (int i = 0; i < size; ++i) seeds[i] = b * adjoints[i] + a * next[i];
    }
    for (int later = stage + 2; later < stages; ++later) {
      if (!step.couples(later, stage)) continue;
      const Lanes a = step.a(later, stage), *next = of_stage(later);
      for (int i = 0; i < size; ++i) seeds[i] += a * next[i];
    }

    const Lanes* record = records + stage * balances.record_size();
    prepare(balances, record);
    if (step.solves(stage)) {  // the implicit function theorem
      matrix_.compute_jacobian(frame_.data(), weights_);
      matrix_.factorise(step.a(stage, stage));
      matrix_.solve_transposed(seeds, directions_);
    }
    pull(balances, record, seeds, of_stage(stage));
  }
  for (int i = 0; i < size; ++i)
    adjoints[i] += of_stage(0)[i] + of_stage(1)[i] + of_stage(2)[i] + of_stage(3)[i];
  for (int stage = kExplicitStages; stage < stages; ++stage)
    for (int i = 0; i < size; ++i) adjoints[i] += of_stage(stage)[i];
}

}  // namespace hybridfit
