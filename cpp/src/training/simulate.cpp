// A study as written, before any fit.
#include <algorithm>

#include "hybridfit/errors.hpp"
#include "prediction/predict.hpp"
#include "training/defaults.hpp"
#include "training/pilot.hpp"

namespace hybridfit {

Prediction simulate(const Process& process, const std::vector<Run>& given_runs, const Settings& settings,
                    const Plugins& plugins, const Progress& progress) {
  check_settings(settings);
  if (!process.network.outputs.empty())
    throw StudyError(
        "A study with a [network] cannot be simulated as it is: train it, and predict with the model.");
  if (given_runs.empty()) throw DataError("There is no run to simulate.");
  std::vector<Run> runs = given_runs;
  for (Run& run : runs) run.test = false;

  const Equations equations(with_outputs(process, runs));
  Overview overview;
  Settings plain = settings;
  plain.error_evaluation = ErrorEvaluation::original;
  const TrainingData data(equations, runs, plain, plugins, overview);
  const Member member = first_guess(equations, data);
  const Structure structure{.layer_sizes = {},
                            .scales = scales_by_simulation(equations, data, member, settings.integrator),
                            .duration = data.duration};
  const Ensemble ensemble({equations.process,
                           structure,
                           settings.integrator,
                           settings.dt,
                           {member},
                           {},
                           {},
                           std::vector<double>(process.states.size()),
                           typical_inputs(data.runs)});

  PreparedRuns prepared{{}, overview.warnings};
  std::vector<Itinerary> itineraries;
  for (const SampledRun& run : data.runs) prepared.schedules.push_back(run.schedule);
  for (const Schedule& schedule : prepared.schedules)
    itineraries.push_back({&schedule, grid_through_all_rows(schedule, schedule.times)});
  Stepping stepping = stepping_of(settings.integrator, settings.dt);
  stepping.tolerance = 1e-8;
  if (!settings.dt) return predict(ensemble, prepared, stepping, 0, progress);

  std::optional<DtAdvice> advice;
  const auto advise = [&](long, Team& team) {
    advice = advice_on_dt(ensemble.dynamics[0], member, stepping, itineraries, &team);
  };
  parallel_for(1, 1, advise, [&] {
    if (progress) progress(0);
  });
  // Steps of just dt, unless their result would be nonsense.
  const bool hopeless = advice && advice->error > 1;
  if (!hopeless) stepping.tolerance = 0;
  if (advice)
    prepared.warnings.push_back(advice->message +
                                (hopeless ? " Shorter steps were taken where they were needed." : ""));
  return predict(ensemble, prepared, stepping, 0, progress);
}

}  // namespace hybridfit
