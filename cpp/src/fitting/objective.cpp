#include "fitting/objective.hpp"

#include <algorithm>
#include <map>

namespace hybridfit {
namespace {

/// Past this, the blocks simulate again rather than keep their traces, which would not stay in any cache.
constexpr std::size_t kTraceBytes = 24 << 20;

/// Blocks with less work than this, in lane vectors of the Jacobian, are not worth waking a thread for.
constexpr long kWorthSharing = 10'000;

}  // namespace

template <class Size, class MakeBlock>
void Objective::make_blocks(const Split& split, const Size& size, const MakeBlock& make_block) {
  std::map<int, Role> roles;
  for (int k = 0; k < length(split.train); ++k) roles[split.train[k]].train = k;
  for (const int run : split.valid) roles[run].valid = true;
  std::vector<std::pair<int, Role>> order;
  for (auto [run, role] : roles) {
    const int twins = role.train >= 0 ? split.twins : 0;
    role.share = 1.0 / (1 + twins);
    order.emplace_back(run, role);
    for (int twin = 1; twin <= twins; ++twin)
      order.emplace_back(run, Role{role.train, false, role.share, twin});
  }
  std::ranges::stable_sort(
      order, {}, [&](const auto& entry) { return std::pair(entry.second.train < 0, -size(entry.first)); });

  for (int first = 0; first < length(order); first += kLanes) {
    std::vector<int> runs;
    std::vector<Role> their_roles;
    for (const auto& [run, role] : std::span(order).subspan(first, std::min(kLanes, length(order) - first)))
      runs.push_back(run), their_roles.push_back(role);
    const Block& block = *blocks_.emplace_back(make_block(runs, their_roles));
    counts_.train += block.counts().train;
    counts_.valid += block.counts().valid;
    if (block.trains()) ++training_blocks_, training_rows_ += block.rows();
  }
  block_costs_.resize(blocks_.size());
}

Objective::Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<SampledRun>& runs,
                     const Split& split, const Accuracy& first_accuracy, const Team* team,
                     const std::vector<double>& sigmas)
    : accuracy(first_accuracy), dynamics_(dynamics), unknowns_(unknowns), team_(team) {
  make_blocks(
      split, [&](int run) { return length(runs[run].samples.times); },
      [&](const std::vector<int>& chosen, const std::vector<Role>& roles) {
        std::vector<const SampledRun*> experiments;
        for (const int run : chosen) experiments.push_back(&runs[run]);
        return std::make_unique<TrajectoryBlock>(dynamics, experiments, roles, accuracy, sigmas,
                                                 kTraceBytes / (split.train.size() / kLanes + 1));
      });
}

Objective::Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<Comparisons>& runs,
                     const Split& split, const Team* team)
    : dynamics_(dynamics), unknowns_(unknowns), team_(team) {
  make_blocks(
      split, [&](int run) { return length(runs[run].of_balances) + length(runs[run].of_outputs); },
      [&](const std::vector<int>& chosen, const std::vector<Role>& roles) {
        std::vector<const Comparisons*> comparisons;
        for (const int run : chosen) comparisons.push_back(&runs[run]);
        return std::make_unique<SlopeBlock>(dynamics, comparisons, roles);
      });
}

int Objective::seats(int blocks) {
  const bool large = static_cast<long>(blocks_[0]->rows()) * unknowns_.shared() > kWorthSharing;
  const int count = team_ && large ? std::min(blocks, 1 + team_->idle) : 1;
  while (length(workspaces_) < count) workspaces_.emplace_back(dynamics_, team_);
  return count;
}

Costs Objective::evaluate(const Vector& values, double ceiling) {
  values_ = values;
  unknowns_.decode(values_, point_);
  const int blocks = length(blocks_), width = seats(blocks);
  Costs costs;
  for (int first = 0; first < blocks; first += width) {
    const int count = std::min(width, blocks - first);
    share_out(count, [&](int seat) {
      block_costs_[first + seat] =
          blocks_[first + seat]->evaluate(point_, ceiling - costs.train, workspaces_[seat]);
    });
    for (int b = first; b < first + count; ++b)
      costs.train += block_costs_[b].train, costs.valid += block_costs_[b].valid;
    if (costs.train > ceiling || std::isinf(costs.train)) return {kInfinity, kInfinity};
  }
  return costs;
}

void Objective::linearise(NormalEquations& sums, Random& random) {
  const int width = seats(training_blocks_);
  const std::uint64_t seed = random.bits();
  sums.reset(width, training_rows_);
  for (int first = 0; first < training_blocks_; first += width) {
    const int count = std::min(width, training_blocks_ - first);
    share_out(count, [&](int seat) {
      sums.take(seat, *blocks_[first + seat], point_, workspaces_[seat], seed + first + seat);
    });
    for (int seat = 0; seat < count; ++seat) sums.collect(seat, *blocks_[first + seat]);
  }
}

void Objective::linearise(RowSink& sink, const std::function<void(const Block&)>& before_each_block) {
  for (int b = 0; b < training_blocks_; ++b) {
    before_each_block(*blocks_[b]);
    blocks_[b]->linearise(point_, workspaces_[0], sink);
  }
}

Costs Objective::errors(const Costs& costs) const {
  const double train = std::sqrt(costs.train / std::max(counts_.train, 1.0));
  // Validation runs without a sample can tell nothing, so the training error decides.
  return {train, counts_.valid > 0 ? std::sqrt(costs.valid / counts_.valid) : train};
}

double Objective::serial_correlation() const {
  double products = 0, squares = 1e-300;
  for (int b = 0; b < training_blocks_; ++b) {
    const auto sums = blocks_[b]->serial_products();
    products += sums.first, squares += sums.second;
  }
  return products / squares;
}

Eigen::ArrayXd Objective::residuals() const {
  std::vector<double> all;
  for (const auto& block : blocks_)
    for (const Lanes& row : block->residuals()) all.insert(all.end(), row.begin(), row.end());
  return Eigen::Map<Eigen::ArrayXd>(all.data(), length(all));
}

}  // namespace hybridfit
