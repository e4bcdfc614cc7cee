#include "prediction/initial_values.hpp"

#include <cmath>

#include "model/first_samples.hpp"
#include "support/statistics.hpp"

namespace hybridfit {
namespace {

/// A sample this many standard deviations from the training runs' values is as likely to be of a run that was
/// meant to begin elsewhere. One more or less decides it, and in between the prediction shifts without a
/// jump.
constexpr double kDeviationsToDiffer = 3.5;
/// Where the training runs would change a sample by less than this share of its gap to them, it stands as it
/// is.
constexpr double kLeastBorrowed = 0.2;

/// How a state changes with the output that measures it.
double state_per_output(const Equations& equations, int state, double value) {
  const int output = equations.measuring_outputs[state];
  if (equations.state_of_output(output) == state) return 1;
  Graph graph = equations.graph;
  Formula slope(graph, graph.derivatives({equations.expressions.outputs[output]}, state), state + 1);
  return 1 / slope(std::vector<double>(state + 1, value))[0];
}

}  // namespace

std::vector<InitialValues> infer_initial_values(const Ensemble& ensemble,
                                                std::span<const Schedule* const> runs) {
  const Equations& equations = ensemble.equations;
  const std::vector<double> none(equations.state_count());
  std::vector<InitialValues> found;
  for (const Schedule* run : runs) found.push_back({run->initial, none, none});
  if (std::ranges::none_of(ensemble.variation.initial, &InitialSpread::estimated)) return found;

  const std::vector<std::vector<double>> nominal =
      nominal_initial(*ensemble.central, ensemble.central_member(), runs);
  BandShapes noise = ensemble.band_shapes();
  for (int i = 0; i < equations.state_count(); ++i) {
    const auto [estimated, logarithmic, typical, spread, only_sample] = ensemble.variation.initial[i];
    const double between_runs = square(logarithmic ? spread * typical : spread);
    for (int run = 0; run < length(runs) && estimated; ++run) {
      InitialValues& of_run = found[run];
      if (!starts_from_sample(equations, *runs[run], i)) {
        if (equations.process.states[i].fit && std::isnan(of_run.values[i]))
          of_run.variances[i] = between_runs, of_run.borrowed[i] = 1;
        continue;
      }
      const int output = equations.measuring_outputs[i];
      const double sample = nominal[run][i], measured = runs[run]->first_samples[output],
                   slope = state_per_output(equations, i, sample);
      const double own = noise.noise_variance(output, measured) * square(slope);
      const double at_typical =
          noise.noise_variance(output, measured + (typical - sample) / slope) * square(slope);
      if (!std::isfinite(own + at_typical)) continue;

      const double pull = at_typical / (at_typical + between_runs);
      const double deviations = std::abs(sample - typical) / std::sqrt(at_typical + between_runs);
      const double alike = only_sample ? measured == *only_sample
                                       : std::clamp((kDeviationsToDiffer + 1 - deviations) / 2, 0.0, 1.0);
      const double borrowed = of_run.borrowed[i] = pull < kLeastBorrowed ? 0 : alike * pull;
      of_run.values[i] = sample + borrowed * (typical - sample);
      // A 0 that stands says that nothing was there.
      of_run.variances[i] = borrowed > 0 ? std::lerp(own, pull * between_runs, alike) : sample == 0 ? 0 : own;
    }
  }
  return found;
}

}  // namespace hybridfit
