#include "prediction/run_filter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/first_samples.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// A probe's step, in standard deviations: far above the error of integration, and still linear. Where a
/// coordinate is known exactly, it is a share of its size.
constexpr double kProbeDeviations = 0.02, kLeastProbeShare = 1e-6;
/// The share of a run over which an error of the network keeps its sign.
constexpr double kErrorPersistence = 0.2;
/// A network's rates drift over a whole run by this many times their variance between runs.
constexpr double kRateDrift = 0.3;
/// How far coefficients may differ, as shares: where training learned no spreads, and once a run has left its
/// prediction.
constexpr double kAssumedSpread = 0.1, kDepartedSpread = 0.2;
/// Runs may differ by too little for training to prove it, or the network may have explained that away. So
/// its rates differ at least by this share, or by that of the noise where the data is more exact.
constexpr double kLeastRateSpread = 0.02;
/// The share of a departure that may be a jump of the states, even where the usual differences explain it.
constexpr double kJumpShare = 0.3;
/// A coefficient this many standard deviations from the typical one is like none in training.
constexpr double kStrangeDeviations = 3.5;
/// What cannot change its sign keeps this share of its value in one update.
constexpr double kLeastKept = 0.1;

}  // namespace

RunFilter::RunFilter(const Ensemble& ensemble)
    : members(ensemble),
      bands(ensemble.band_shapes()),
      ensemble_(ensemble),
      states_(ensemble.equations.state_count()),
      size_(coordinate_count(ensemble.equations)),
      probes_(ensemble, members),
      belief_(states_, size_),
      changes_(size_ - states_),
      usual_(size_ - states_),
      trends_(ensemble.output_names.size()),
      model_factors_(states_ + trends_.size()),
      initial_(std::vector<double>(states_)),
      point_(states_),
      steps_(size_),
      variances_(model_factors_.size()) {
  const std::vector<Band>& of_outputs = ensemble.data.bands;
  Moments factors, noise;
  for (int o = 0; const Band& band : of_outputs) {
    factors.add(band.model_factor);
    noise.add(bands.noise_variance(o++, band.sigma) / square(band.sigma));
  }
  least_rate_variance_ = std::min(noise.mean, square(kLeastRateSpread));
  if (factors.count > 0) common_factor_ = factors.mean;
  model_factors_.setConstant(common_factor_);
  for (int c = 0; c < model_factors_.size() && !of_outputs.empty(); ++c)
    if (const int output = c < states_ ? ensemble.equations.measuring_outputs[c] : c - states_; output >= 0)
      model_factors_[c] = of_outputs[output].model_factor;
}

double RunFilter::size_of(int c) const {
  if (c < states_)
    return std::max(std::abs(members.solvers[std::max(members.leader(), 0)].states()[c][0]),
                    ensemble_.data.structure.scales[c].floor);
  const double own = own_coefficient(ensemble_.equations, ensemble_.central_member(), c - states_);
  return own == 0 ? 1 : std::abs(own);
}

void RunFilter::judge_first_samples(const Schedule& schedule) {
  const Equations& equations = ensemble_.equations;
  const Eigen::MatrixXd& slopes = probes_.slopes();
  members.survey();
  for (int i = 0; i < length(ensemble_.variation.initial) && !ensemble_.data.bands.empty(); ++i) {
    const int output = equations.measuring_outputs[i];
    const bool sampled =
        output >= 0 && (!std::isnan(schedule.initial[i]) || starts_from_sample(equations, schedule, i));
    initial_.values[i] = schedule.initial[i];
    if (sampled) {
      initial_.take_sample(ensemble_, bands, i, members.mean[i], members.mean[states_ + output],
                           1 / slopes(i, states_ + output));
    } else {
      initial_.take_no_sample(ensemble_, i);
    }
    if (const double gap = initial_.values[i] - members.mean[i]; sampled && std::isfinite(gap))
      belief_.shift[i] = gap;
  }
}

void RunFilter::begin(const RunView& run, const InitialValues* initial) {
  changes_.setZero();
  members.change_coefficients(changes_);
  for (int m = 0; m < length(members.solvers); ++m) members.begin(m, run);
  std::ranges::fill(trends_, MissTrend());
  observed_at_ = run.grid->front().time, calibrated_ = departed_ = 0;
  belief_.shift.setZero();

  for (int c = 0; c < size_; ++c) steps_[c] = kLeastProbeShare * size_of(c);
  probes_.begin(run, steps_);
  for (auto* values : {&initial_.variances, &initial_.borrowed}) std::ranges::fill(*values, 0);
  if (!initial) judge_first_samples(*run.schedule);
  for (int a = 0; a < size_; ++a)
    for (int b = 0; b < size_; ++b)
      belief_.covariance(a, b) = prior_covariance(ensemble_, initial ? *initial : initial_, a, b);
  for (int c = states_; c < size_ && assumes_spreads(); ++c)
    belief_.covariance(c, c) = square(kAssumedSpread * size_of(c));
  usual_ = belief_.covariance.diagonal().tail(usual_.size());
  belief_.propagate(probes_.transition());
  seed(false);
}

void RunFilter::seed(bool all) {
  for (int c = 0; c < size_; ++c) {
    const double variance =
        belief_.covariance(c, c) + square(belief_.shift[c]) + (calibrated_ == 0) * least_variance(c);
    steps_[c] =
        has_uncertainty() && (all || variance > 0)
            ? std::max(kProbeDeviations * std::sqrt(std::max(variance, 0.0)), kLeastProbeShare * size_of(c))
            : 0;
  }
  probes_.seed(steps_);
}

void RunFilter::restart_member(int member, const RunView& run) {
  if (has_uncertainty()) belief_.propagate(probes_.transition());
  members.begin(member, run);
  seed(false);
}

void RunFilter::forget_parameter(int parameter) {
  const int c = states_ + parameter;
  belief_.propagate(probes_.transition());
  belief_.covariance.row(c).setZero(), belief_.covariance.col(c).setZero();
  usual_[parameter] = belief_.covariance(c, c) =
      prior_covariance(ensemble_, initial_, c, c) * (calibrated_ != 0 ? square(common_factor_) : 1);
  changes_[parameter] = 0;
  members.change_coefficients(changes_);
  seed(false);
}

void RunFilter::drop_runaways() {
  members.drop_runaways();
  if (probes_.lost()) seed(false);
}

void RunFilter::drop_uncertainty() {
  tracks_ = 0;
  probes_.stop();
}

void RunFilter::calibrate() {
  if (std::exchange(calibrated_, 1) != 0) return;
  for (int c = states_; c < size_; ++c) {
    const double lacking = std::max(least_variance(c) - usual_[c - states_], 0.0);
    belief_.covariance(c, c) += lacking, usual_[c - states_] += lacking;
  }
  belief_.covariance *= square(common_factor_);
  usual_ *= square(common_factor_);
}

void RunFilter::add_process_noise(double elapsed) {
  const double share = elapsed / ensemble_.data.structure.duration;
  // An error that lasts adds up over many short intervals, as independent ones would not.
  const double lasting = share > 0 ? std::max(kErrorPersistence / share, 1.0) : 1;
  for (int m = 0; m < members.left && members.left > 1; ++m) {
    point_ = (members.tables.col(m) - members.mean).head(states_).cwiseProduct(model_factors_.head(states_));
    for (int i = 0; i < states_; ++i)
      belief_.covariance.col(i).head(states_) += lasting / (members.left - 1) * point_[i] * point_;
  }
  const int rates = length(ensemble_.equations.exponents);
  belief_.covariance.diagonal().tail(rates) += kRateDrift * share * usual_.tail(rates);
}

/// Moves the members from `point_` and `changes_` to the mean of the belief.
void RunFilter::move_to_mean() {
  const auto keeping_sign = [](double value, double shift) {
    return value * (value + shift) < kLeastKept * value * value ? (kLeastKept - 1) * value : shift;
  };
  for (int i = 0; i < states_; ++i) {
    const bool signless = ensemble_.data.structure.scales[i].guard != Guard::none && point_[i] >= 0;
    point_[i] = std::max(point_[i] + belief_.shift[i], signless ? kLeastKept * point_[i] : -kInfinity);
  }
  const std::vector<Parameter>& parameters = ensemble_.data.process.parameters;
  for (int k = 0; k < changes_.size(); ++k) {
    const double own = own_coefficient(ensemble_.equations, ensemble_.central_member(), k),
                 shift = belief_.shift[states_ + k];
    changes_[k] += square(own) > 4 * usual_[k] ? keeping_sign(own + changes_[k], shift) : shift;
    if (k < length(parameters))
      changes_[k] = std::clamp(changes_[k], parameters[k].min.value_or(-kInfinity) - own,
                               parameters[k].max.value_or(kInfinity) - own);
  }
  belief_.shift.setZero();
  members.gather_at(point_);
  members.change_coefficients(changes_);
}

/// Makes room for a miss that the belief cannot explain. Most likely the run differs in the usual ways, only
/// by more. But a state may also have jumped, and the rates may no longer be what they were.
void RunFilter::widen(const Eigen::Ref<const Eigen::VectorXd>& slopes, double miss) {
  departed_ = 1;
  const double explained = belief_.variance_along(slopes);
  double factor = explained > 0 ? square(miss) / explained : 1;
  for (int c = states_; c < size_; ++c)
    if (belief_.covariance(c, c) > 0)
      factor = std::min(factor, square(size_of(c)) / belief_.covariance(c, c));
  belief_.covariance *= factor = std::max(factor, 1.0);
  const double left = std::max(square(miss) - factor * explained, square(kJumpShare * miss));
  const auto blame = [&](int i) {
    const double size = std::ranges::count(ensemble_.equations.volumes, i) ? 1e-3 * size_of(i) : size_of(i);
    return slopes[i] == 0 ? 0 : square(size);
  };
  double along = 0;
  for (int i = 0; i < states_; ++i) along += blame(i) * square(slopes[i]);
  for (int c = 0; c < size_; ++c) {
    double& variance = belief_.covariance(c, c);
    if (c >= states_) {
      variance += square(kDepartedSpread * size_of(c));
    } else if (along > 0) {
      variance += blame(c) * left / along;
    }
  }
}

void RunFilter::take(LiveSample& sample, const Eigen::Ref<const Eigen::VectorXd>& slopes,
                     Hindsight* hindsight) {
  const int column = states_ + sample.output;
  sample.expected = members.mean[column] + slopes.dot(belief_.shift);
  const auto innovation = [&] {
    const double variance = belief_.variance_along(slopes);
    const double noise =
        bands.sample_variance(sample.output, sample.censored ? sample.value : sample.expected, sample.sigma);
    return Innovation{sample.value - sample.expected,
                      noise + variance + square(model_factors_[column]) * members.variance[column],
                      sample.censored};
  };
  Innovation found = innovation();
  if (!(std::isfinite(found.miss + found.variance) && found.variance > 0)) return;
  if (const double departure = trends_[sample.output].departure(found); departure > 0) {
    widen(slopes, departure);
    sample.departs = true;
    found = innovation();
  }
  const Correction correction(found);
  sample.outlier = correction.weight < 0.5;
  if (hindsight) hindsight->correct(belief_, slopes, correction);
  belief_.correct(slopes, correction);
}

void RunFilter::observe(double time, std::span<LiveSample> samples, Hindsight* hindsight) {
  if (samples.empty()) return;
  calibrate();
  const Eigen::MatrixXd& transition = probes_.transition();
  if (hindsight) hindsight->propagate(transition);
  belief_.propagate(transition);
  members.survey();
  add_process_noise(time - std::exchange(observed_at_, time));
  point_ = members.mean.head(states_);
  move_to_mean();

  seed(true);
  members.survey();
  const Eigen::MatrixXd& slopes = probes_.slopes();
  for (LiveSample& sample : samples) take(sample, slopes.col(states_ + sample.output), hindsight);
  move_to_mean();
  seed(false);
}

RunKnowledge RunFilter::knowledge() {
  members.survey();
  return {members.mean.head(states_), changes_, belief_};
}

void RunFilter::adopt(const RunKnowledge& knowledge) {
  calibrate();
  point_ = knowledge.states, changes_ = knowledge.changes, belief_ = knowledge.belief;
  move_to_mean();
  seed(false);
}

const Eigen::VectorXd& RunFilter::run_variances() {
  // The bands of plain least squares already hold the differences between runs, as noise.
  if (calibrated_ == 0 && assumes_spreads()) return variances_.setZero();
  const Eigen::MatrixXd& slopes = probes_.slopes();
  for (int c = 0; c < variances_.size(); ++c)
    variances_[c] =
        belief_.variance_along(slopes.col(c)) / (calibrated_ != 0 ? square(model_factors_[c]) : 1) +
        square(slopes.col(c).dot(belief_.shift) / model_factors_[c]);
  return variances_;
}

int RunFilter::strange_coefficient() const {
  int strangest = -1;
  double most = square(kStrangeDeviations);
  for (int k = 0; k < changes_.size(); ++k)
    if (const double squared = square(changes_[k]) / usual_[k]; usual_[k] > 0 && squared > most)
      strangest = k, most = squared;
  return strangest;
}

template <class Visit>
void RunFilter::for_each_saved(const Visit& visit) {
  for (double* value : {&observed_at_, &tracks_, &calibrated_, &departed_}) visit(*value);
  for (Eigen::VectorXd* values : {&changes_, &usual_, &belief_.shift})
    for (double& value : *values) visit(value);
  for (double& value : belief_.covariance.reshaped()) visit(value);
  for (double& peak : members.peaks) visit(peak);
  for (MissTrend& trend : trends_) visit(trend.sum), visit(trend.count), visit(trend.last_miss);
}

void RunFilter::save(std::vector<double>& memory) {
  for_each_saved([&](double value) { memory.push_back(value); });
  for (const Solver& solver : members.solvers) solver.save(0, memory);
  probes_.save(memory);
}

const double* RunFilter::restore(const RunView& run, const double* memory) {
  for_each_saved([&](double& value) { value = *memory++; });
  for (Solver& solver : members.solvers) {
    solver.redirect(run);
    memory = solver.restore(0, memory);
  }
  members.change_coefficients(changes_);
  return probes_.restore(run, memory);
}

}  // namespace hybridfit
