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

double between_runs(const InitialSpread& initial) {
  return square(initial.logarithmic ? initial.spread * initial.typical : initial.spread);
}

}  // namespace

void InitialValues::take_sample(const Ensemble& ensemble, BandShapes& noise, int i, double sample,
                                double measured, double slope) {
  const InitialSpread& usual = ensemble.variation.initial[i];
  if (!usual.estimated) return;
  const int output = ensemble.equations.measuring_outputs[i];
  const double own = noise.noise_variance(output, measured) * square(slope);
  const double at_typical =
      noise.noise_variance(output, measured + (usual.typical - sample) / slope) * square(slope);
  if (!std::isfinite(own + at_typical)) return;

  const double pull = at_typical / (at_typical + between_runs(usual));
  const double deviations = std::abs(sample - usual.typical) / std::sqrt(at_typical + between_runs(usual));
  const double alike = usual.only_sample ? measured == *usual.only_sample
                                         : std::clamp((kDeviationsToDiffer + 1 - deviations) / 2, 0.0, 1.0);
  borrowed[i] = pull < kLeastBorrowed ? 0 : alike * pull;
  values[i] = sample + borrowed[i] * (usual.typical - sample);
  // A 0 that stands says that nothing was there.
  variances[i] = borrowed[i] > 0 ? std::lerp(own, pull * between_runs(usual), alike) : sample == 0 ? 0 : own;
}

void InitialValues::take_no_sample(const Ensemble& ensemble, int i) {
  const InitialSpread& usual = ensemble.variation.initial[i];
  if (usual.estimated && ensemble.data.process.states[i].fit && std::isnan(values[i]))
    variances[i] = between_runs(usual), borrowed[i] = 1;
}

std::vector<InitialValues> infer_initial_values(const Ensemble& ensemble,
                                                std::span<const Schedule* const> runs) {
  const Equations& equations = ensemble.equations;
  std::vector<InitialValues> found;
  for (const Schedule* run : runs) found.emplace_back(run->initial);
  if (std::ranges::none_of(ensemble.variation.initial, &InitialSpread::estimated)) return found;

  const std::vector<std::vector<double>> nominal =
      nominal_initial(*ensemble.central, ensemble.central_member(), runs);
  BandShapes noise = ensemble.band_shapes();
  for (int i = 0; i < equations.state_count(); ++i) {
    for (int run = 0; run < length(runs) && ensemble.variation.initial[i].estimated; ++run) {
      if (starts_from_sample(equations, *runs[run], i)) {
        found[run].take_sample(ensemble, noise, i, nominal[run][i],
                               runs[run]->first_samples[equations.measuring_outputs[i]],
                               state_per_output(equations, i, nominal[run][i]));
      } else {
        found[run].take_no_sample(ensemble, i);
      }
    }
  }
  return found;
}

}  // namespace hybridfit
