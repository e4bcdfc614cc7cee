#include "training/group_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Changes of one kind lean on a common spread. Each parameter is a kind of its own.
int kind_of(const Equations& equations, Quantity quantity, int index) {
  if (quantity == Quantity::parameter) return 3 + index;
  if (quantity == Quantity::rate_factor) return 0;
  return index < length(equations.group_biases) - length(equations.exponents) ? 1 : 2;
}

double usual_spread(const Strategy& strategy, int kind) {
  return kind == 0   ? strategy.group_factor_spread
         : kind == 1 ? strategy.group_unit_spread
         : kind == 2 ? strategy.group_output_spread
                     : strategy.group_parameter_spread;
}

/// What each group under a column changes.
std::vector<Block> changes_under(const Problem& problem, const Unknowns& unknowns,
                                 const std::string& column) {
  const Equations& equations = problem.equations;
  const Process& process = equations.process;
  std::vector<Block> blocks;
  const auto add = [&](const std::string& name, Quantity quantity, int index, const Transform& transform) {
    if (const double spread = usual_spread(problem.strategy, kind_of(equations, quantity, index)); spread > 0)
      blocks.push_back({name, quantity, index, Level::group, transform, spread});
  };
  for (int p = 0; p < length(process.parameters); ++p) {
    Transform transform = unknowns.blocks()[p].transform;
    transform.logarithmic &= transform.min >= 0;  // or else one group's may have another sign
    if (process.parameters[p].per == column)
      add(process.parameters[p].name, Quantity::parameter, p, transform);
  }
  if (process.network.per != column) return blocks;
  for (int j = 0; j < length(equations.exponents); ++j)
    add(process.network.outputs[j], Quantity::rate_factor, j, {!equations.exponents[j]});
  for (int k = 0; k < length(equations.group_biases); ++k) add("a bias", Quantity::bias, k, {});
  return blocks;
}

/// Calls `visit` with each group block, and the position of each of its unknowns that acts on some run.
template <class Visit>
void for_group_unknowns(const Unknowns& unknowns, const Visit& visit) {
  std::vector<bool> seen(unknowns.size());
  for (int b = 0; b < length(unknowns.blocks()); ++b) {
    const Block& block = unknowns.blocks()[b];
    for (int run = 0; run < unknowns.options().runs && block.grouping >= 0; ++run)
      if (const int at = unknowns.position(b, run); block.acts_on(run) && !seen[at])
        seen[at] = true, visit(block, at);
  }
}

}  // namespace

Unknowns with_group_blocks(const Problem& problem, const Split& split, const Unknowns& unknowns) {
  const Groupings& groupings = problem.groupings;
  std::vector<Block> blocks = unknowns.blocks();
  Unknowns::Options options = unknowns.options();
  for (int c = 0; c < length(groupings.columns); ++c) {
    const Grouping& grouping = groupings.columns[c];
    const int places = grouping.is_by_run() ? 1 : std::ranges::max(grouping.places) + 1;
    for (Block block : changes_under(problem, unknowns, grouping.column)) {
      block.grouping = c;
      if (grouping.is_by_run()) block.level = Level::run;
      for (int place = 0; place < places; ++place) {
        block.left_out.clear();
        for (int run = 0; run < options.runs; ++run)
          block.left_out.push_back(grouping.is_by_run() ? !std::ranges::binary_search(split.train, run)
                                                        : grouping.places[grouping.of_runs[run]] != place);
        blocks.push_back(block);
      }
    }
  }
  if (std::ranges::count(blocks, Level::group, &Block::level)) options.groups = groupings.families;
  return {problem.equations, unknowns.base(), blocks, options};
}

void copy_group_values(const Unknowns& from, const Vector& values, const Unknowns& to, Vector& taken) {
  std::vector<double> found;
  for_group_unknowns(from, [&](const Block&, int at) { found.push_back(values[at]); });
  auto next = found.begin();
  for_group_unknowns(to, [&](const Block&, int at) { taken[at] = *next++; });
}

int group_block(const Unknowns& unknowns, int grouping, const std::vector<int>& runs, Quantity quantity,
                int index) {
  const std::vector<Block>& blocks = unknowns.blocks();
  const auto found = std::ranges::find_if(blocks, [&](const Block& block) {
    return block.grouping == grouping && block.quantity == quantity && block.index == index &&
           block.acts_on(runs[0]);
  });
  return found == blocks.end() ? -1 : static_cast<int>(found - blocks.begin());
}

double GroupSpreads::spread_of(const Block& block) const {
  const auto found = spreads_.find({block.quantity, block.index});
  return found == spreads_.end() ? block.spread : found->second;
}

void GroupSpreads::set_precisions(const Unknowns& unknowns, Vector& precisions) const {
  for (int i = unknowns.shared(); i < unknowns.size(); ++i)
    if (const Block& block = unknowns.blocks()[unknowns.block_at(i)]; block.grouping >= 0)
      precisions[i] = unit_ / square(spread_of(block));
}

// MacKay's rule, as for the spreads between runs.
void GroupSpreads::adapt(LevenbergMarquardt& optimiser, const Vector& determined) {
  const Objective& objective = optimiser.objective();
  const Strategy& strategy = problem_->strategy;
  struct Evidence {
    Moments values;
    double decided = 0, spread = 0;
  };
  std::map<Key, Evidence> own;
  for_group_unknowns(objective.unknowns(), [&](const Block& block, int at) {
    Evidence& each = own[{block.quantity, block.index}];
    each.values.add(optimiser.values()[at]), each.decided += determined[at], each.spread = spread_of(block);
  });
  if (own.empty()) return;

  std::map<int, std::pair<double, double>> of_kinds;
  const auto kind = [&](const Key& key) { return kind_of(problem_->equations, key.first, key.second); };
  for (const auto& [key, each] : own)
    of_kinds[kind(key)].first += each.values.squares, of_kinds[kind(key)].second += each.decided;
  for (const auto& [key, each] : own) {
    const auto [squares, decided] = of_kinds[kind(key)];
    // Nothing is usual for a parameter, so the data soon outweighs that guess.
    const double extra = key.first == Quantity::parameter ? 1 : strategy.usual_groups;
    const double common =
        (squares + extra * square(usual_spread(strategy, kind(key)))) / (decided + extra + 1e-9);
    const double wanted = std::sqrt((each.values.squares + strategy.pooled_groups * common) /
                                    (each.decided + strategy.pooled_groups + 1e-9));
    spreads_[key] = std::clamp(std::max(wanted, 1e-3), 0.7 * each.spread, 2 * each.spread);
  }
  const double following = std::clamp(objective.serial_correlation(), 0.0, strategy.most_correlation);
  unit_ = optimiser.evaluation().cost /
          std::max(objective.samples() - determined.sum(), 0.1 * objective.samples()) * (1 + following) /
          (1 - following);
  set_precisions(objective.unknowns(), optimiser.precisions);
}

double GroupSpreads::loss(const Unknowns& unknowns, const Vector& values) const {
  double loss = 0;
  for_group_unknowns(unknowns,
                     [&](const Block& block, int at) { loss += square(values[at] / spread_of(block)) / 2; });
  return loss;
}

}  // namespace hybridfit
