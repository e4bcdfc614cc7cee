// From finished starts to a model, and what the user should know about it.
#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "simulation/fixed_steps.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"
#include "training/boot_setup.hpp"
#include "training/calibration.hpp"
#include "training/find_domain.hpp"
#include "training/selection.hpp"
#include "training/strays.hpp"

namespace hybridfit {
namespace {

/// With fewer held-out runs, the quantile that sets a band is little more than a guess.
constexpr int kRunsForBands = 5;
/// A model that explains less of the squared error than this is no better than what it is compared with.
constexpr double kLeastGain = 0.1;

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& items) {
  to.insert(to.end(), items.begin(), items.end());
}

void describe_members(const Problem& problem, const std::vector<Start>& starts, Outcome& outcome) {
  const std::vector<std::string>& inputs = problem.equations.process.network.inputs;
  long unfinished = 0;
  for (const std::size_t index : outcome.selection.starts) {
    const Start& start = starts[index];
    unfinished += start.stopped == Stopped::iteration_limit &&
                  20 * start.kept[0].iteration >= 19 * *problem.settings().iterations;
    for (int i = 0; i < length(inputs); ++i)
      if (start.kept[0].member.scalers[i] == kIdleInput)
        outcome.decisions.push_back({"network input", inputs[i],
                                     text("Boot ", start.boot, " leaves the network input '", inputs[i],
                                          "' out, as its training runs hardly vary it.")});
  }
  if (const long members = length(outcome.selection.starts); 2 * unfinished > members)
    outcome.decisions.push_back(
        {"stop", "iterations",
         text("Training stopped at its limit of ", *problem.settings().iterations, " iterations while ",
              unfinished, " of ", members,
              " members were still improving. Raising training.iterations may help.")});
}

/// Two starts may find the same parameters, and yet learn somewhat different noise.
bool differs_by_noise(const Start& start, const Start& best) {
  if (!start.loss || start.kept.empty() || start.kept[0].train_error > 1.1 * best.kept[0].train_error)
    return false;
  const Member &own = start.kept[0].member, &other = best.kept[0].member;
  return std::ranges::none_of(counting(length(own.parameters)), [&](int p) {
    return std::abs(own.parameters[p] - other.parameters[p]) > 2 * other.parameter_errors[p];
  });
}

void count_best_fits(const Problem& problem, const std::vector<Start>& starts, Outcome& outcome) {
  const Start& best = starts[outcome.selection.starts[0]];
  const long count = std::ranges::count_if(starts, [&](const Start& start) {
    return fits_alike(start, best, 2, static_cast<double>(problem.overview.samples)) ||
           differs_by_noise(start, best);
  });
  outcome.starts_at_best = count;
  outcome.decisions.push_back(
      {"search", "starts", text(count, " of ", starts.size(), " starts found the best fit.")});
  if (count == 1 && starts.size() > 1)
    outcome.warnings.push_back(text("Only one of ", starts.size(),
                                    " starts found the best fit, so there may be a better one. Raise "
                                    "training.starts, or narrow the bounds of the parameters."));
}

void describe_variation(const Ensemble& ensemble, Outcome& outcome) {
  const Variation& variation = ensemble.variation;
  const Process& process = ensemble.data.process;
  if (!ensemble.central) return;
  std::vector<std::string> noisy;
  for (int i = 0; i < length(variation.initial); ++i)
    if (variation.initial[i].estimated) noisy.push_back(process.states[i].name);
  outcome.decisions.push_back({"noise", "first samples",
                               noisy.empty() ? "First samples count as exact."
                                             : text("The initial values of ", listed(noisy),
                                                    " are estimated, as first samples are noisy too.")});
  std::vector<double> spreads = variation.rates;
  append(spreads, variation.parameters);
  const double usual = quantile(spreads, 0.51);
  if (variation.runs > 1)
    outcome.decisions.push_back({"noise", "runs",
                                 usual < 0.005
                                     ? "The runs' rates do not differ beyond what the model explains."
                                     : text("The runs' rates differ by about ", roughly(100 * usual),
                                            " % beyond what the model explains.")});
  if (const std::vector<Outlier>& outliers = outcome.assessment.outliers; !outliers.empty()) {
    std::string some;
    for (const Outlier& each : std::span(outliers).first(std::min(length(outliers), 3)))
      some += text(some.empty() ? "" : "; ", "'", each.output, "' at time ", each.time, " in run '", each.run,
                   "' is ", each.value, " for about ", roughly(each.expected));
    outcome.warnings.push_back(
        text(outliers.size(),
             outliers.size() == 1 ? " sample is an outlier, and has" : " samples are outliers, and have",
             " next to no weight: ", some, outliers.size() > 3 ? "; and more." : "."));
  }
}

void warn_of_fit(const Problem& problem, const std::vector<PredictedRun>& predicted, Outcome& outcome) {
  const Assessment& assessment = outcome.assessment;
  std::vector<std::string> unfitted, unpredicted, diverged, undetermined, at_bound;
  for (int o = 0; o < length(assessment.training); ++o) {
    const std::string& output = assessment.training[o].output;
    // R² leaves out the first samples, so it is 0 for a perfect fit of a single later one.
    const Score& score = assessment.training[o].score;
    if (score.clean_r2 < kLeastGain && score.clean_rmse > problem.data.spreads[o] / 2) {
      unfitted.push_back(output);
    } else if (!assessment.validation.empty() && assessment.validation[o].score.skill < kLeastGain) {
      unpredicted.push_back(output);
    }
  }
  int held_out = 0;
  for (int run = 0; run < length(predicted); ++run) {
    held_out += !predicted[run].held_out.empty();
    if (predicted[run].all.members < length(outcome.model.members()))
      diverged.push_back(problem.data.runs[run].schedule.name);
  }
  for (int p = 0; const Estimate& estimate : outcome.model.parameters()) {
    const Parameter& parameter = problem.equations.process.parameters[p++];
    const bool fixed = parameter.min && parameter.min == parameter.max;
    if (estimate.status != Status::determined && !fixed)
      (estimate.status == Status::at_bound ? at_bound : undetermined).push_back(estimate.name);
  }

  const auto warn = [&](const char* before, const std::vector<std::string>& names, const char* after) {
    if (!names.empty()) outcome.warnings.push_back(before + listed(names) + after);
  };
  warn("The fit of ", unfitted,
       " is no better than the mean of the samples. Check the equations, their signs and units, and the "
       "network's inputs.");
  warn("On validation runs, the prediction of ", unpredicted,
       " is no better than the mean curve of the other runs. Either the runs differ by chance, or by a cause "
       "that the model lacks.");
  warn("Members of the model diverge on the training runs ", diverged, ".");
  warn("The data does not determine the parameters ", undetermined, ": other values fit as well.");
  warn("The parameters ", at_bound, " lie at a bound: the data would take them further.");
  if (problem.equations.has_network() ? held_out < kRunsForBands && !problem.overview.holds_out_stretches
                                      : predicted.size() < 2)
    outcome.warnings.push_back(text("There are too few runs to calibrate the bands (", held_out,
                                    " held out of training), so they may be too narrow."));
}

/// The sharp corner of fading is not the user's doing, and step control takes care of it.
void warn_of_dt(const Problem& problem, Outcome& outcome) {
  if (!problem.settings().dt) return;
  const Member& member = outcome.model.members()[0];
  std::vector<RunView> runs;
  for (const SampledRun& run : problem.data.runs) runs.push_back({&run.schedule, &run.all_rows});
  const Dynamics unfaded(problem.equations, without_fading(problem.equations, problem.structure), member);
  if (const auto advice = advice_on_dt(unfaded, member, problem.final_accuracy().stepping, runs, nullptr))
    outcome.warnings.push_back(advice->message + " This model takes shorter steps where it needs them.");
}

std::vector<double> mean_initial_states(const std::vector<PredictedRun>& predicted, int states) {
  std::vector<double> means;
  for (int i = 0; i < states; ++i) {
    Moments values;
    for (const PredictedRun& run : predicted) values.add(run.all.mean.values(0, i));
    means.push_back(values.mean);
  }
  return means;
}

}  // namespace

Outcome Trainer::assemble(const std::vector<Start>& starts, int threads) const {
  const Problem& problem = *problem_;
  const Settings& settings = problem.settings();
  Selection selection = select_members(starts, problem.strategy);
  leave_out_strays(problem, starts, selection);
  if (selection.starts.empty())
    throw TrainingError(
        "Every start diverged. Check the signs in the equations and the starts of the parameters; "
        "if training.dt is set, leave it out.");
  ModelData data{.process = problem.equations.process,
                 .structure = problem.structure,
                 .integrator = settings.integrator,
                 .dt = settings.dt,
                 .typical_states = std::vector<double>(problem.equations.state_count()),
                 .typical_inputs = problem.data.typical_inputs()};
  for (const std::size_t index : selection.starts) data.members.push_back(starts[index].kept[0].member);
  const auto ensemble = std::make_shared<Ensemble>(std::move(data));

  const ReviewedRuns training =
      calibrate(*ensemble, problem.data, problem.strategy, threads, times_for_domain);
  const std::vector<PredictedRun>& predicted = training.predicted;
  ensemble->data.typical_states = mean_initial_states(predicted, problem.equations.state_count());
  ensemble->data.domain = find_domain(problem, *ensemble, predicted);

  Outcome outcome{Model(ensemble), selection,
                  assess(*ensemble, training, {*ensemble, problem.data.test_runs, threads}),
                  overview().decisions, overview().warnings};
  append(outcome.decisions, selection.decisions);
  append(outcome.warnings, selection.warnings);
  describe_members(problem, starts, outcome);
  if (!problem.equations.has_network()) count_best_fits(problem, starts, outcome);
  describe_variation(*ensemble, outcome);
  warn_of_fit(problem, predicted, outcome);
  warn_of_dt(problem, outcome);
  return outcome;
}

Model Model::with_members(std::vector<Member> members, const std::vector<Run>& runs,
                          const Plugins& plugins) const {
  ModelData data = ensemble_->data;
  data.members = std::move(members);
  data.central_member = 0;
  const auto ensemble = std::make_shared<Ensemble>(std::move(data));
  std::vector<std::string> unread;
  const RunSet prepared(ensemble->equations, runs, plugins, unread);
  calibrate(*ensemble, prepared, {}, 1);
  return Model(ensemble);
}

}  // namespace hybridfit
