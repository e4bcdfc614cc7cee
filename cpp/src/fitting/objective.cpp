#include "fitting/objective.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simulation/trajectory_batch.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// Past this, the batches simulate again rather than keep their traces, which would not stay in any cache.
constexpr std::size_t kTraceBytes = 24 << 20;

/// Batches with less work than this, in lane vectors of the Jacobian, are not worth waking a thread for.
constexpr long kWorthSharing = 10'000;

/// A first sample is left out of the errors even where it has a residual, so that they compare between
/// models.
double share_in_errors(const Observation& each) { return each.initial_state < 0 ? each.share : 0; }

}  // namespace

std::span<const Split::Stretch> Split::stretches_of(int run, double from, double to) const {
  if (run >= length(stretches)) return {};
  return {std::ranges::upper_bound(stretches[run], from, {}, &Stretch::to),
          std::ranges::upper_bound(stretches[run], to, {}, &Stretch::from)};
}

template <class Size, class Fill>
void Objective::make_batches(const Split& split, const Size& size, const Fill& fill) {
  const auto trains = [&](int run) { return std::ranges::binary_search(split.train, run); };
  std::vector<int> order;
  std::ranges::set_union(split.train, split.valid, std::back_inserter(order));
  std::ranges::stable_sort(order, {}, [&](int run) { return std::pair(!trains(run), -size(run)); });

  for (auto first = order.begin(); first != order.end();) {
    const auto last = first + std::min<long>(kLanes, order.end() - first);
    WeightedBatch& part = batches_.emplace_back();
    part.runs.assign(std::exchange(first, last), last);
    for (const int run : part.runs)
      part.owners.push_back(runs_.empty() || runs_[run].original < 0 ? run : runs_[run].original);
    part.training_lanes = static_cast<int>(std::ranges::count_if(part.runs, trains));
    fill(part, [&](const Sample& sample, int lane, int row, double time) {
      const int run = part.runs[lane];
      const bool withheld = !split.stretches_of(run, time, time).empty();
      const bool validates =
          std::ranges::binary_search(split.valid, run) && (withheld || split.stretches.empty());
      observations_.push_back({sample, run, row, lane, trains(run) && !withheld, validates, &sample});
    });
    firsts_.push_back(observations_.size());
    std::ranges::stable_sort(observations_of(length(batches_) - 1), {}, &Observation::row);
    if (part.training_lanes > 0) ++training_batches_, training_rows_ += part.batch->rows();
  }
  for (const Observation& each : observations_) {
    samples_ += each.trains * each.share;
    counts_.train += each.trains * share_in_errors(each);
    counts_.valid += each.validates * share_in_errors(each);
  }
  samples_ += static_cast<double>(unknowns_.blocks_at(Level::run) *
                                  std::ranges::count(unknowns_.options().continued, true));
  sums_.resize(batches_.size());
  LeastSquares().weigh(observations_);
}

Objective::Objective(const Dynamics& dynamics, const Unknowns& unknowns, std::span<const SampledRun> runs,
                     const Split& split, const Accuracy& accuracy, const Team* team)
    : dynamics_(dynamics), unknowns_(unknowns), runs_(runs), accuracy_(accuracy), team_(team) {
  const std::size_t trace_bytes = accuracy.traced ? kTraceBytes / (split.train.size() / kLanes + 1) : 0;
  make_batches(
      split, [&](int run) { return length(runs[run].samples.times); },
      [&](WeightedBatch& part, const auto& observe) {
        part.batch =
            std::make_unique<TrajectoryBatch>(dynamics, unknowns, views_of(part.runs), accuracy.stepping,
                                              part.training_lanes > 0 ? trace_bytes : 0);
        for (int l = 0; l < length(part.runs); ++l)
          for (const Sample& sample : runs[part.runs[l]].samples.values)
            if (sample.initial_state < 0 ||
                unknowns.frees(Quantity::initial_state, sample.initial_state, part.owners[l]))
              observe(sample, l, sample.time * dynamics.outputs.size() + sample.output,
                      runs[part.runs[l]].samples.times[sample.time]);
      });
}

Objective::Objective(const Dynamics& dynamics, const Unknowns& unknowns, const std::vector<RunSlopes>& runs,
                     const Split& split, const Team* team)
    : dynamics_(dynamics), unknowns_(unknowns), team_(team) {
  const auto size = [&](int run) {
    return length(runs[run].points.of_balances) + length(runs[run].points.of_outputs);
  };
  make_batches(split, size, [&](WeightedBatch& part, const auto& observe) {
    std::vector<const RunPoints*> points;
    for (const int run : part.runs) points.push_back(&runs[run].points);
    const int time = dynamics.equations.layout.time;
    auto batch = std::make_unique<PointBatch>(dynamics, unknowns, points);
    for (int l = 0; l < length(part.runs); ++l) {
      for (const Sample& slope : runs[part.runs[l]].of_balances)
        observe(slope, l, slope.time * dynamics.balances.size() + slope.output,
                points[l]->of_balances[slope.time][time]);
      for (const Sample& sample : runs[part.runs[l]].of_outputs)
        observe(sample, l, batch->first_output_row() + sample.time * dynamics.outputs.size() + sample.output,
                points[l]->of_outputs[sample.time][time]);
    }
    part.batch = std::move(batch);
  });
}

std::vector<RunView> Objective::views_of(const std::vector<int>& runs) const {
  std::vector<RunView> views;
  for (const int index : runs) {
    const SampledRun& run = runs_[index];
    views.push_back({&run.schedule, accuracy_.all_rows ? &run.all_rows : &run.corners});
  }
  return views;
}

void Objective::set_accuracy(const Accuracy& accuracy) {
  accuracy_ = accuracy;
  for (WeightedBatch& part : batches_)
    if (auto* runs = dynamic_cast<TrajectoryBatch*>(part.batch.get()))
      runs->set_steps(views_of(part.runs), accuracy.stepping);
}

std::span<Observation> Objective::observations_of(int batch) {
  return std::span(observations_).subspan(firsts_[batch], firsts_[batch + 1] - firsts_[batch]);
}

int Objective::seats(int batches) {
  const bool large = static_cast<long>(batches_[0].batch->rows()) * unknowns_.shared() > kWorthSharing;
  const int count = team_ && large ? std::min(batches, 1 + team_->idle) : 1;
  while (length(workspaces_) < count) workspaces_.emplace_back(dynamics_, team_);
  return count;
}

template <class See>
void Objective::for_each_gap(const WeightedBatch& part, const See& see) const {
  const int states = unknowns_.blocks_at(Level::run);
  for (int l = 0; l < part.training_lanes && unknowns_.is_chain(); ++l)
    for (int i = 0; i < states && unknowns_.options().continued[part.runs[l]]; ++i) {
      const int row = part.batch->rows() - states + i, block = unknowns_.blocks_at(Level::shared) + i;
      const int next = unknowns_.position(block, part.runs[l] + 1);
      const Transform& transform = unknowns_.blocks()[block].transform;
      const double own = std::isnan(joints_.anchors[next]) ? 1 : 1 - joints_.pull,
                   anchor = own < 1 ? joints_.pull * joints_.anchors[next] : 0;
      see(row, l, own * std::sqrt(joints_.weight) / transform.scale,
          part.batch->values()[row][l] - transform.scale * (values_[next] - anchor) / own);
    }
}

double Objective::cost_of_gaps(const WeightedBatch& part) const {
  double cost = 0;
  for_each_gap(part, [&](int, int, double weight, double gap) { cost += square(weight * gap); });
  return std::isnan(cost) ? kInfinity : cost;
}

Objective::Sums Objective::evaluate_batch(int batch, double ceiling, Workspace& workspace) {
  WeightedBatch& part = batches_[batch];
  unknowns_.decode(values_, part.owners, part.numbers);
  for (int l = 0; l < length(part.runs); ++l)
    if (part.runs[l] != part.owners[l])
      unknowns_.scale_initial(runs_[part.runs[l]].multiples, l, part.numbers);
  const std::span<Observation> all = observations_of(batch);
  auto next = all.begin();
  Sums sums;
  part.batch->evaluate(part.numbers, workspace, [&](int rows) {
    for (const Lanes* values = part.batch->values().data(); next != all.end() && next->row < rows; ++next) {
      next->predicted = values[next->row][next->lane];
      const double squared = std::isnan(next->predicted) ? kInfinity : square(next->residual());
      const double error = next->initial_state < 0 ? squared * next->share / square(next->sigma) : 0;
      if (next->trains) sums.cost += next->weight * squared, sums.train += error;
      if (next->validates) sums.valid += error;
    }
    return sums.cost <= ceiling && sums.cost < kInfinity;
  });
  sums.cost += cost_of_gaps(part);
  return sums;
}

Evaluation Objective::evaluate(const Vector& values, double ceiling) {
  values_ = values;
  const std::vector<double> typical = unknowns_.typical_initial(values_);
  const int batches = length(batches_), width = seats(batches);
  Sums total;
  for (int first = 0; first < batches; first += width) {
    const int count = std::min(width, batches - first);
    share_out(count, [&](int seat) {
      batches_[first + seat].numbers.typical_initial = typical;
      sums_[first + seat] = evaluate_batch(first + seat, ceiling - total.cost, workspaces_[seat]);
    });
    for (const Sums& sums : std::span(sums_).subspan(first, count))
      total.cost += sums.cost, total.train += sums.train, total.valid += sums.valid;
    if (!(total.cost <= ceiling && total.cost < kInfinity)) return {};
  }
  const double train = std::sqrt(total.train / std::max(counts_.train, 1.0));
  // Validation runs without a sample can tell nothing, so the training error decides.
  return {total.cost, train, counts_.valid > 0 ? std::sqrt(total.valid / counts_.valid) : train};
}

double Objective::weigh(const NoiseModel& noise) {
  noise.weigh(observations_);
  double cost = 0;
  for (const Observation& each : observations_)
    if (each.trains) cost += each.weight * square(each.residual());
  for (const WeightedBatch& part : batches_) cost += cost_of_gaps(part);
  return cost;
}

// Replicates become one row at their weighted mean.
std::span<WeightedBatch> Objective::training_batches() {
  for (int b = 0; b < training_batches_; ++b) {
    WeightedBatch& part = batches_[b];
    for (LaneBuffer* buffer : {&part.weights, &part.residuals})
      buffer->assign(part.batch->rows(), Lanes::Zero());
    for (const Observation& each : observations_of(b)) {
      if (!each.trains || !each.is_active()) continue;
      part.weights[each.row][each.lane] += each.weight;
      part.residuals[each.row][each.lane] += each.weight * each.residual();
    }
    for (int row = 0; row < part.batch->rows(); ++row) {
      part.weights[row] = part.weights[row].sqrt();
      part.residuals[row] = choose(part.weights[row], part.residuals[row] / part.weights[row], Lanes::Zero());
    }
    part.link_slope = -std::sqrt(joints_.weight);
    for_each_gap(part, [&](int row, int lane, double weight, double gap) {
      part.weights[row][lane] = weight, part.residuals[row][lane] = weight * gap;
    });
  }
  return std::span(batches_).first(training_batches_);
}

void Objective::linearise(NormalEquations& sums, Random& random) {
  const std::span<WeightedBatch> parts = training_batches();
  const int width = seats(length(parts));
  const std::uint64_t seed = random.bits();
  sums.reset(width, training_rows_);
  for (int first = 0; first < length(parts); first += width) {
    const int count = std::min(width, length(parts) - first);
    share_out(count, [&](int seat) {
      sums.take(seat, parts[first + seat], workspaces_[seat], seed + first + seat);
    });
    for (int seat = 0; seat < count; ++seat) sums.collect(seat, parts[first + seat]);
  }
}

double Objective::serial_correlation() const {
  double products = 0, squares = 1e-300;
  std::vector<double> last;
  for (int b = 0; b < training_batches_; ++b) {
    last.assign(kLanes * batches_[b].batch->widest_group(), 0);
    for (std::size_t i = firsts_[b]; i < firsts_[b + 1]; ++i) {
      const Observation& each = observations_[i];
      if (!each.trains) continue;
      const double residual = each.residual() * std::sqrt(each.weight);
      products += residual * std::exchange(last[each.output * kLanes + each.lane], residual);
      squares += residual * residual;
    }
  }
  return products / squares;
}

}  // namespace hybridfit
