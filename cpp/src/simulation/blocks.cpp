#include "simulation/blocks.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {

double Transform::apply(double value, double unknown) const {
  return std::clamp(logarithmic ? value * std::exp(unknown) : value + scale * unknown, min, max);
}

double Transform::unknown(double from, double to) const {
  return logarithmic ? std::log(std::max(to / from, 1e-30)) : (to - from) / scale;
}

Unknowns::Unknowns(const Equations& equations, Member base, std::vector<Block> blocks, Options options)
    : equations_(&equations),
      base_(std::move(base)),
      blocks_(std::move(blocks)),
      options_(std::move(options)) {
  std::ranges::stable_sort(blocks_, {}, &Block::level);
  weights_ = options_.weights ? length(base_.weights) : 0;
  groups_ = options_.groups.empty() ? 0 : std::ranges::max(options_.groups) + 1;
  for (const Block& block : blocks_) {
    ++counts_[static_cast<int>(block.level)];
    std::vector<int>& chain = chains_.emplace_back();
    for (int b = 0; b < length(blocks_); ++b)
      if (blocks_[b].quantity == block.quantity && blocks_[b].index == block.index) chain.push_back(b);
  }
}

int Unknowns::find(Quantity quantity, int index, Level level) const {
  const auto found = std::ranges::find(blocks_, std::tuple(quantity, index, level), [](const Block& b) {
    return std::tuple(b.quantity, b.index, b.level);
  });
  return found == blocks_.end() ? -1 : static_cast<int>(found - blocks_.begin());
}

bool Unknowns::frees(Quantity quantity, int index, int run) const {
  return std::ranges::any_of(
      blocks_, [&](const Block& b) { return b.quantity == quantity && b.index == index && b.acts_on(run); });
}

Extras Unknowns::extras() const {
  return {.rate_factors = std::ranges::count(blocks_, Quantity::rate_factor, &Block::quantity) > 0,
          .controls = !options_.controls.empty(),
          .biases = std::ranges::count(blocks_, Quantity::bias, &Block::quantity) > 0};
}

int Unknowns::position(int block, int run) const {
  const int shared = blocks_at(Level::shared);
  switch (blocks_[block].level) {
    case Level::shared: return weights_ + block;
    case Level::group: return first_of_group(options_.groups[run]) + block - shared;
    default: return first_of_run(run) + block - shared - blocks_at(Level::group);
  }
}

int Unknowns::block_at(int position) const {
  if (position < shared()) return position - weights_;
  if (position < first_of_run(0))
    return blocks_at(Level::shared) + (position - shared()) % blocks_at(Level::group);
  return blocks_at(Level::shared) + blocks_at(Level::group) +
         (position - first_of_run(0)) % blocks_at(Level::run);
}

double Unknowns::base_value(const Block& block) const {
  switch (block.quantity) {
    case Quantity::parameter: return base_.parameters[block.index];
    case Quantity::rate_factor: return equations_->exponents[block.index] ? 0 : 1;
    case Quantity::initial_state: return options_.initial[block.index];
    default: return 0;
  }
}

double Unknowns::value(int block, const Vector& values, int run) const {
  double value = base_value(blocks_[block]);
  for (const int b : chains_[block])
    if (run < 0 ? blocks_[b].level == Level::shared : blocks_[b].acts_on(run))
      value = blocks_[b].transform.apply(value, values[position(b, run)]);
  return value;
}

std::pair<double, double> Unknowns::bounds(int block) const {
  if (chains_[block][0] != block) return {-kInfinity, kInfinity};
  const Transform& transform = blocks_[block].transform;
  const double base = base_value(blocks_[block]);
  return std::minmax({transform.unknown(base, transform.min), transform.unknown(base, transform.max)});
}

Vector Unknowns::precisions() const {
  Vector precisions = Vector::Zero(size());
  for (int i = weights_; i < size(); ++i) precisions[i] = 1 / square(blocks_[block_at(i)].spread);
  return precisions;
}

Vector Unknowns::taken_from(const Unknowns& other, const Vector& values) const {
  Vector taken = Vector::Zero(size());
  if (weights_ == other.weights_) taken.head(weights_) = values.head(weights_);
  for (int b = 0; b < length(blocks_); ++b) {
    const int same = other.find(blocks_[b].quantity, blocks_[b].index, blocks_[b].level);
    const int runs = blocks_[b].level == Level::shared ? 1 : options_.runs;
    for (int run = 0; run < runs && same >= 0; ++run)
      taken[position(b, run)] = values[other.position(same, run)];
  }
  return taken;
}

std::vector<double> Unknowns::typical_initial(const Vector& values) const {
  std::vector<double> typical = base_.initial;
  for (int j = 0; j < length(typical); ++j) {
    const int state = equations_->fitted_states[j], own = find(Quantity::initial_state, state, Level::run);
    if (const int shared = find(Quantity::initial_state, state, Level::shared); shared >= 0) {
      typical[j] = value(shared, values);
    } else if (own >= 0) {
      Moments estimates;
      for (int run = 0; run < options_.runs; ++run)
        if (blocks_[own].acts_on(run)) estimates.add(value(own, values, run));
      typical[j] = estimates.mean;
    }
  }
  return typical;
}

void Unknowns::decode(const Vector& values, std::span<const int> runs, DecodedNumbers& numbers) const {
  if (numbers.coefficients.empty() && numbers.initial.empty()) {
    const Numbers frozen(*equations_, base_);
    numbers.coefficients = frozen.coefficients;
    numbers.initial = frozen.initial;
  }
  numbers.weights = weights_ > 0 ? values.data() : base_.weights.data();
  room(numbers.controls, options_.controls.size());
  room(numbers.biases, equations_->group_biases.size());
  room(numbers.slopes, blocks_.size());
  for (int first = 0; first < length(blocks_); ++first) {
    const Block& head = blocks_[first];
    if (chains_[first][0] != first) continue;
    Lanes& quantity = head.quantity == Quantity::parameter ? numbers.coefficients[head.index]
                      : head.quantity == Quantity::rate_factor
                          ? numbers.coefficients[length(base_.parameters) + head.index]
                      : head.quantity == Quantity::bias    ? numbers.biases[head.index]
                      : head.quantity == Quantity::control ? numbers.controls[head.index]
                                                           : numbers.initial[head.index];
    for (int l = 0; l < kLanes; ++l) {
      const int run = runs[l < length(runs) ? l : 0];
      double value = base_value(head);
      bool changed = false;
      for (const int b : chains_[first]) {
        numbers.slopes[b][l] = 0;
        if (!blocks_[b].acts_on(run)) continue;
        const Transform& transform = blocks_[b].transform;
        const double unknown = values[position(b, run)];
        value = transform.apply(value, unknown);
        // The first block rests on its bounds, and the optimiser must see which way is down.
        const bool clamped = changed && (value == transform.min || value == transform.max) && unknown != 0;
        const double onward = clamped ? 0 : transform.logarithmic ? std::exp(unknown) : 1;
        for (const int earlier : chains_[first])
          if (earlier < b) numbers.slopes[earlier][l] *= onward;
        numbers.slopes[b][l] = clamped ? 0 : transform.logarithmic ? value : transform.scale;
        // A bias shares its column with a weight, so it is frozen along with those.
        if (head.quantity == Quantity::bias && weights_ == 0) numbers.slopes[b][l] = 0;
        changed = true;
      }
      quantity[l] = changed || head.quantity != Quantity::initial_state ? value : kMissing;
    }
  }
}

void Unknowns::scale_initial(const std::vector<double>& factors, int lane, DecodedNumbers& numbers) const {
  for (int i = 0; i < length(factors); ++i) numbers.initial[i][lane] *= factors[i];
  for (int b = 0; b < length(blocks_); ++b)
    if (blocks_[b].quantity == Quantity::initial_state) numbers.slopes[b][lane] *= factors[blocks_[b].index];
}

Member Unknowns::member(const Vector& values) const {
  Member member = base_;
  std::copy_n(values.data(), weights_, member.weights.begin());
  for (int b = 0; b < blocks_at(Level::shared); ++b)
    if (blocks_[b].quantity == Quantity::parameter) member.parameters[blocks_[b].index] = value(b, values);
  member.initial = typical_initial(values);
  return member;
}

}  // namespace hybridfit
