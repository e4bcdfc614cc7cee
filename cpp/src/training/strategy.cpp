#include "training/strategy.hpp"

#include <array>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {

Strategy Strategy::with(const std::map<std::string, double>& replaced) {
  struct Constant {
    std::string name;
    double Strategy::* place;
  };
#define NAMED(name) \
  Constant { #name, &Strategy::name }
  // clang-format off
  constexpr int kCount = sizeof(Strategy) / sizeof(double);
  const auto listed = std::to_array({
      NAMED(work), NAMED(iterations_per_boot), NAMED(least_boots), NAMED(most_boots), NAMED(least_iterations),
      NAMED(most_iterations), NAMED(patience), NAMED(held_out_runs), NAMED(least_held_out_share),
      NAMED(most_held_out_share), NAMED(runs_too_few_to_hold_out), NAMED(mechanistic_starts),
      NAMED(mechanistic_iterations), NAMED(pilot_runs), NAMED(pilot_decay), NAMED(pilot_iterations),
      NAMED(pilot_gain), NAMED(scanned_decades), NAMED(idle_input_ratio), NAMED(input_size_limit),
      NAMED(first_layer_size), NAMED(last_layer_size), NAMED(parameter_scatter), NAMED(finite_attempts),
      NAMED(slope_updates), NAMED(unfaded_share), NAMED(settled_updates), NAMED(settled_gain),
      NAMED(iterations_to_compete_late), NAMED(late_share), NAMED(network_tolerance),
      NAMED(mechanistic_tolerance), NAMED(spare_steps), NAMED(largest_state), NAMED(accuracy_interval),
      NAMED(misfit_share), NAMED(least_gap), NAMED(largest_gap), NAMED(first_decay), NAMED(decay_growth),
      NAMED(usual_weight_variance), NAMED(converging_weights), NAMED(most_correlation), NAMED(output_freedom),
      NAMED(constant_noise_updates), NAMED(white_correlation), NAMED(misfit_correlation),
      NAMED(most_dependent), NAMED(usual_outliers), NAMED(alike_updates), NAMED(plain_share),
      NAMED(evidence_for_exact), NAMED(evidence_for_rates_alone), NAMED(weights_in_evidence),
      NAMED(updates_ahead), NAMED(pooled_runs), NAMED(largest_spread), NAMED(negligible_gain),
      NAMED(group_factor_spread), NAMED(group_unit_spread), NAMED(group_output_spread),
      NAMED(group_parameter_spread), NAMED(usual_groups), NAMED(pooled_groups), NAMED(runs_with_copies), NAMED(copy_nudge), NAMED(stuck_ratio), NAMED(stuck_floor),
      NAMED(runaway_ratio), NAMED(pooled_scores), NAMED(member_allowance), NAMED(untested_model_factor),
      NAMED(largest_model_factor), NAMED(clustered_points), NAMED(domain_share), NAMED(margin_runs),
      NAMED(least_margin), NAMED(most_margin), NAMED(state_margin),
  });
  // clang-format on
#undef NAMED
  static_assert(std::tuple_size_v<decltype(listed)> == kCount, "Each constant must be listed.");
  const std::vector<Constant> constants(listed.begin(), listed.end());

  Strategy strategy;
  for (const auto& [name, value] : replaced) {
    const int index = index_of(constants, name);
    if (index < 0 || !(value >= 0))
      throw StudyError(text("training.strategy has no constant '", name, "' that can be ", value, ".",
                            suggestion(name, names_of(constants))));
    strategy.*constants[index].place = value;
  }
  return strategy;
}

}  // namespace hybridfit
