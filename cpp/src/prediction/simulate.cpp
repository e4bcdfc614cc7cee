// A study as written, before any fit.
#include "hybridfit/simulate.hpp"

#include "hybridfit/errors.hpp"
#include "model/scales.hpp"
#include "prediction/predict.hpp"
#include "simulation/fixed_steps.hpp"
#include "support/check_settings.hpp"

namespace hybridfit {
namespace {

/// Tighter than a prediction's, as a simulation often serves as the truth.
constexpr double kSimulationTolerance = 1e-8;

std::optional<DtAdvice> advise_on_dt(const Ensemble& ensemble, const RunSet& data, const Stepping& stepping,
                                     const Progress& progress) {
  std::vector<Grid> grids;
  std::vector<RunView> runs;
  grids.reserve(data.runs.size());
  for (const SampledRun& run : data.runs)
    runs.push_back(
        {&run.schedule, &grids.emplace_back(grid_through_all_rows(run.schedule, run.schedule.times))});
  std::optional<DtAdvice> advice;
  const auto advise = [&](long, Team& team) {
    advice = advice_on_dt(ensemble.dynamics[0], ensemble.data.members[0], stepping, runs, &team);
  };
  parallel_for(1, 1, advise, [&] {
    if (progress) progress(0);
  });
  return advice;
}

}  // namespace

Prediction simulate(const Process& process, const std::vector<Run>& given_runs, const Settings& settings,
                    const Plugins& plugins, const Progress& progress) {
  check_settings(settings);
  if (!process.network.outputs.empty())
    throw StudyError(
        "A study with a [network] cannot be simulated as it is: train it, and predict with the model.");
  if (given_runs.empty()) throw DataError("There is no run to simulate.");
  std::vector<Run> runs = given_runs;
  for (Run& run : runs) run.test = false;

  const Equations equations(completed(process, runs));
  std::vector<std::string> repeated_by_predict;
  const RunSet data(equations, runs, plugins, repeated_by_predict);
  for (const SampledRun& run : data.runs) check_step_count(run.schedule, settings.dt);
  const Member member = unfitted_member(equations, data);
  const Ensemble ensemble(
      {.process = equations.process,
       .structure = {.layer_sizes = {},
                     .scales = scales_by_simulation(equations, data, member, settings.integrator),
                     .duration = data.duration},
       .integrator = settings.integrator,
       .dt = settings.dt,
       .members = {member},
       .typical_states = std::vector<double>(process.states.size()),
       .typical_inputs = data.typical_inputs()});

  Stepping stepping = stepping_of(settings.integrator, settings.dt);
  stepping.tolerance = kSimulationTolerance;
  const std::optional<DtAdvice> advice =
      settings.dt ? advise_on_dt(ensemble, data, stepping, progress) : std::nullopt;
  // Steps of just dt, unless their result would be nonsense.
  const bool hopeless = advice && advice->error > 1;
  if (settings.dt && !hopeless) stepping.tolerance = 0;
  Prediction prediction = predict(ensemble, runs, plugins, stepping, 0, progress);
  if (advice)
    prediction.warnings.push_back(advice->message +
                                  (hopeless ? " Shorter steps were taken where they were needed." : ""));
  return prediction;
}

}  // namespace hybridfit
