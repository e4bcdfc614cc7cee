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

namespace hybridfit {
namespace {

/// With fewer held-out runs, the quantile that sets a band is little more than a guess.
constexpr int kRunsForBands = 5;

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

void warn_of_fit(const Problem& problem, const std::vector<PredictedRun>& predicted, Outcome& outcome) {
  const Assessment& assessment = outcome.assessment;
  std::vector<std::string> unfitted, unpredicted, diverged, undetermined;
  for (int o = 0; o < length(assessment.training); ++o) {
    const auto misses = [&](const std::vector<Comparison>& role) {
      return !role.empty() && square(role[o].score.rmse) >= 0.9 * square(problem.data.spreads[o]);
    };
    if (misses(assessment.training) || misses(assessment.validation))
      (misses(assessment.training) ? unfitted : unpredicted).push_back(assessment.training[o].output);
  }
  int held_out = 0;
  for (int run = 0; run < length(predicted); ++run) {
    held_out += predicted[run].held_out.members > 0;
    if (predicted[run].all.members < length(outcome.model.members()))
      diverged.push_back(problem.data.runs[run].schedule.name);
  }
  for (const Estimate& estimate : outcome.model.parameters())
    if (std::isnan(estimate.standard_error)) undetermined.push_back(estimate.name);

  const auto warn = [&](const char* before, const std::vector<std::string>& names, const char* after) {
    if (!names.empty()) outcome.warnings.push_back(before + listed(names) + after);
  };
  warn("The fit of ", unfitted,
       " is no better than the mean of the samples. Check the equations, their signs and units, and the "
       "network's inputs.");
  warn("On validation runs, the prediction of ", unpredicted,
       " is no better than the mean of the samples. More runs, or fewer network inputs, may help.");
  warn("Members of the model diverge on the training runs ", diverged, ".");
  warn("The data does not determine the parameters ", undetermined, ": other values fit as well.");
  if (problem.equations.has_network() ? held_out < kRunsForBands : predicted.size() < 2)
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
  const Selection selection = select_members(starts, problem.strategy);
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

  const std::vector<PredictedRun> predicted =
      predict_samples(*ensemble, problem.data.runs, threads, times_for_domain);
  ensemble->data.bands = calibrate_bands(*ensemble, problem.data, predicted, problem.strategy);
  ensemble->data.typical_states = mean_initial_states(predicted, problem.equations.state_count());
  ensemble->data.domain = find_domain(problem, *ensemble, predicted);

  Outcome outcome{Model(ensemble), selection, assess(*ensemble, problem.data, predicted, threads),
                  overview().decisions, overview().warnings};
  append(outcome.decisions, selection.decisions);
  append(outcome.warnings, selection.warnings);
  describe_members(problem, starts, outcome);
  warn_of_fit(problem, predicted, outcome);
  warn_of_dt(problem, outcome);
  return outcome;
}

Model Model::with_members(std::vector<Member> members, const std::vector<Run>& runs,
                          const Plugins& plugins) const {
  ModelData data = ensemble_->data;
  data.members = std::move(members);
  const auto ensemble = std::make_shared<Ensemble>(std::move(data));
  std::vector<std::string> unread;
  const RunSet prepared(ensemble->equations, runs, plugins, unread);
  ensemble->data.bands =
      calibrate_bands(*ensemble, prepared, predict_samples(*ensemble, prepared.runs, 1), {});
  return Model(ensemble);
}

}  // namespace hybridfit
