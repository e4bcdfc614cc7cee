// The stored name of each field and enumerator. Changing one that a model file holds needs a new format
// version.
#pragma once

#include <array>
#include <nlohmann/json.hpp>

#include "hybridfit/training.hpp"
#include "model/ensemble.hpp"

namespace hybridfit {

constexpr auto enumerators(Learning) { return std::array{"sensitivity", "differential"}; }
constexpr auto enumerators(ErrorEvaluation) { return std::array{"original", "interpolated"}; }
constexpr auto enumerators(Integrator) { return std::array{"automatic", "rk4", "implicit"}; }
constexpr auto enumerators(NoiseSetting) { return std::array{"learned", "plain"}; }
constexpr auto enumerators(Status) { return std::array{"determined", "at bound", "undetermined"}; }
constexpr auto enumerators(Guard) { return std::array{"none", "guessed", "observed", "declared"}; }
constexpr auto enumerators(Repeated) { return std::array{"refuse", "once", "each"}; }
constexpr auto enumerators(Stopped) {
  return std::array{"converged", "patience", "iteration limit", "diverged", "unknown"};
}

/// Fields<T>::visit(value, f) calls f(name, field) for each field.
template <class T>
struct Fields;

#define HYBRIDFIT_FIELD(name) f(#name, value.name);
#define HYBRIDFIT_FIELDS(Type, ...)                                            \
  template <>                                                                  \
  struct Fields<Type> {                                                        \
    static void visit(auto& value, const auto& f) {                            \
      NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HYBRIDFIT_FIELD, __VA_ARGS__)); \
    }                                                                          \
  }

HYBRIDFIT_FIELDS(Input, name, interpolation, package, missing, hold);
HYBRIDFIT_FIELDS(Constant, name, value);
HYBRIDFIT_FIELDS(Parameter, name, start, min, max, per);
HYBRIDFIT_FIELDS(Definition, name, expression);
HYBRIDFIT_FIELDS(Network, inputs, outputs, hidden_layers, hidden_units, activation, output_activation,
                 scalers, per);
HYBRIDFIT_FIELDS(State, name, rate, nonnegative, initial, fit, exact);
HYBRIDFIT_FIELDS(Output, name, value, sigma, interpolation);
HYBRIDFIT_FIELDS(Event, name, updates, volume, feed, keep, repeated);
HYBRIDFIT_FIELDS(Process, inputs, constants, parameters, network, terms, states, outputs, events, not_outputs,
                 initial_time, initial_on_first_row);

HYBRIDFIT_FIELDS(StateScale, size, sigma, floor, fade, guard);
HYBRIDFIT_FIELDS(Structure, layer_sizes, activation, output_activation, scales, duration);
HYBRIDFIT_FIELDS(Noise, constant, relative, factor);
HYBRIDFIT_FIELDS(InitialSpread, estimated, logarithmic, typical, spread, only_sample);
HYBRIDFIT_FIELDS(Variation, noise, outlier_share, parameters, rates, initial, covariance, runs);
HYBRIDFIT_FIELDS(GroupFit, column, label, runs, parameters, parameter_errors, covariance, factors, biases,
                 rates, gaps);
HYBRIDFIT_FIELDS(RunStretch, run, from, to);
HYBRIDFIT_FIELDS(Member, scalers, weights, rate_offsets, rate_scales, parameters, parameter_errors, initial,
                 unseen_runs, parameter_freedom, variation, groups, unseen_stretches);
HYBRIDFIT_FIELDS(Band, sigma, noise, factor, model_factor, nonnegative);
HYBRIDFIT_FIELDS(Cluster, centre, width);
HYBRIDFIT_FIELDS(StateRange, lowest, highest, held_from, held_to);
HYBRIDFIT_FIELDS(Domain, means, spreads, clusters, threshold, ranges);
HYBRIDFIT_FIELDS(ModelData, process, structure, integrator, dt, members, bands, domain, typical_states,
                 typical_inputs, central_member);

HYBRIDFIT_FIELDS(Settings, learning, auto_transition, error_evaluation, integrator, dt, boots, ratio, starts,
                 steps, iterations, patience, best_models, seed, threshold, noise, strategy);
HYBRIDFIT_FIELDS(Decision, topic, subject, text);
HYBRIDFIT_FIELDS(RunOverview, name, test, start, end, rows, skipped_rows, samples, events);
HYBRIDFIT_FIELDS(Boot, train, valid);
HYBRIDFIT_FIELDS(Overview, settings, runs, outputs, spreads, boots, unknowns, samples, budget, holds_out_runs,
                 holds_out_stretches, decisions, warnings);
HYBRIDFIT_FIELDS(KeptModel, step, iteration, train_error, valid_error, member);
HYBRIDFIT_FIELDS(CurvePoint, iteration, train_error, valid_error);
HYBRIDFIT_FIELDS(Start, boot, start, iterations, kept, curve, stopped, loss);
HYBRIDFIT_FIELDS(Selection, starts, decisions, warnings);
HYBRIDFIT_FIELDS(Score, samples, rmse, r2, outliers, clean_rmse, clean_r2, skill, end_rmse, end_skill,
                 in_band);
HYBRIDFIT_FIELDS(Comparison, output, runs, times, measured, predicted, low, high, outliers, score);
HYBRIDFIT_FIELDS(Outlier, run, output, time, value, expected);
HYBRIDFIT_FIELDS(RunEstimate, run, initial, parameters, rates);
HYBRIDFIT_FIELDS(Assessment, training, validation, test, outliers, runs);
HYBRIDFIT_FIELDS(Estimate, name, value, standard_error, low, high, status);
HYBRIDFIT_FIELDS(Group, column, label, runs, parameters, rates);

#undef HYBRIDFIT_FIELDS
#undef HYBRIDFIT_FIELD

}  // namespace hybridfit
