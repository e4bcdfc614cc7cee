#include "training/run_spreads.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// A spread this small is as good as none, and can still grow back.
constexpr double kLeastSpread = 1e-3;

}  // namespace

RunSpreads::RunSpreads(const Unknowns& unknowns, const Strategy& strategy)
    : unknowns_(&unknowns), strategy_(&strategy) {
  for (const Block& block : unknowns.blocks())
    spreads_.push_back(block.grouping < 0 ? block.spread : kInfinity);
}

void RunSpreads::set_precisions(double unit, Vector& precisions) const {
  for (int i = unknowns_->shared(); i < unknowns_->size(); ++i)
    precisions[i] = unit / square(spreads_[unknowns_->block_at(i)]);
}

// MacKay's rule: a variance is the sum of the squares over the number of unknowns that the data decides.
void RunSpreads::adapt(const Vector& values, const Vector& determined) {
  const std::vector<Block>& blocks = unknowns_->blocks();
  std::vector<double> squares(blocks.size()), decided(blocks.size());
  double all_squares = 0, all_decided = 1e-9;
  for (int b = unknowns_->blocks_at(Level::shared); b < length(blocks); ++b) {
    if (blocks[b].grouping >= 0) continue;
    // Around their mean, or a shift of all runs together would widen its own prior, and so escape the weight
    // decay.
    const double mean = mean_of(b, values);
    for (int run = 0; run < unknowns_->options().runs; ++run) {
      const int at = unknowns_->position(b, run);
      if (blocks[b].acts_on(run)) squares[b] += square(values[at] - mean), decided[b] += determined[at];
    }
    if (blocks[b].quantity != Quantity::initial_state) all_squares += squares[b], all_decided += decided[b];
  }
  for (int b = 0; b < length(blocks); ++b) {
    if (std::isinf(spreads_[b])) continue;
    const bool is_rate = blocks[b].quantity != Quantity::initial_state;
    const double extra = is_rate ? strategy_->pooled_runs : 0;
    const double wanted =
        std::sqrt((squares[b] + extra * all_squares / all_decided) / (decided[b] + extra + 1e-9));
    // Slowly down, as a block that has just joined has not yet moved.
    spreads_[b] =
        std::max(std::min({wanted, 2 * spreads_[b], is_rate ? strategy_->largest_spread : kInfinity}),
                 std::max(0.7 * spreads_[b], kLeastSpread));
  }
}

double RunSpreads::mean_of(int block, const Vector& values) const {
  Moments runs;
  for (int run = 0; run < unknowns_->options().runs; ++run)
    if (unknowns_->blocks()[block].acts_on(run)) runs.add(values[unknowns_->position(block, run)]);
  return runs.mean;
}

double RunSpreads::loss(const Vector& values, const Vector& determined) const {
  double loss = 0;
  for (int i = unknowns_->shared(); i < unknowns_->size(); ++i)
    loss +=
        square(values[i] / spreads_[unknowns_->block_at(i)]) - std::log(std::max(1 - determined[i], 1e-6));
  return loss / 2;
}

void RunSpreads::describe(const Vector& values, int states, Variation& variation) const {
  variation.parameters.assign(unknowns_->base().parameters.size(), 0);
  variation.rates.assign(unknowns_->base().rate_scales.size(), 0);
  variation.initial.assign(states, {});
  for (int b = 0; b < length(spreads_); ++b) {
    const Block& block = unknowns_->blocks()[b];
    if (block.quantity == Quantity::initial_state && block.level == Level::shared) {
      variation.initial[block.index] = {
          true, block.transform.logarithmic, unknowns_->value(b, values), 0, {}};
    } else if (block.level == Level::run && std::isfinite(spreads_[b])) {
      if (block.quantity == Quantity::initial_state) {
        variation.initial[block.index].spread =
            spreads_[b] * (block.transform.logarithmic ? 1 : block.transform.scale);
      } else {
        (block.quantity == Quantity::parameter ? variation.parameters : variation.rates)[block.index] =
            spreads_[b];
      }
    }
  }
}

}  // namespace hybridfit
