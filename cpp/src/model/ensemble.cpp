#include "model/ensemble.hpp"

#include <algorithm>
#include <cmath>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "model/estimates.hpp"
#include "model/groups.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw ModelError(text("The model is damaged: ", what, " does not fit its equations."));
}

bool positive(double value) { return value > 0 && value < kInfinity; }

void require_numbers(const std::vector<double>& values, std::size_t count, const std::string& what) {
  require(values.size() == count &&
              std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
          what);
}

void check_variation(const Variation& variation, const Process& process) {
  if (variation.noise.empty()) return;
  const std::size_t shared = process.parameters.size() + process.states.size();
  require(variation.noise.size() == process.outputs.size() &&
              std::ranges::all_of(variation.noise,
                                  [](const Noise& noise) {
                                    return positive(noise.constant) && positive(1 + noise.relative) &&
                                           positive(noise.factor);
                                  }) &&
              variation.outlier_share >= 0 && variation.outlier_share < 1,
          "a member's noise");
  require_numbers(variation.parameters, process.parameters.size(), "a member's list of spreads");
  require_numbers(variation.rates, process.network.outputs.size(), "a member's list of spreads");
  require(variation.initial.size() == process.states.size(), "a member's list of initial spreads");
  require(variation.covariance.empty() || variation.covariance.size() == shared * shared,
          "a member's covariance");
}

void check_groups(const Member& member, const Member& first, const Equations& equations) {
  const Process& process = equations.process;
  const auto key = [](const GroupFit& group) { return std::tie(group.column, group.label); };
  require(std::ranges::equal(member.groups, first.groups, {}, key, key) &&
              std::ranges::is_sorted(member.groups, {}, key),
          "a member's list of groups");
  for (const GroupFit& group : member.groups) {
    const bool of_network = group.column == process.network.per;
    require(std::ranges::binary_search(equations.group_columns, group.column) &&
                group.parameter_errors.size() == process.parameters.size() &&
                (group.covariance.empty() || group.covariance.size() == member.variation.covariance.size()),
            "a group");
    require_numbers(group.parameters, process.parameters.size(), "a group's list of parameters");
    require_numbers(group.biases, of_network * equations.group_biases.size(), "a group's list of biases");
    for (const auto* list : {&group.factors, &group.rates, &group.gaps})
      require_numbers(*list, of_network * process.network.outputs.size(), "a group's list of rates");
  }
}

void check_member(const Member& member, const Equations& equations) {
  const Process& process = equations.process;
  require(member.scalers.size() == process.network.inputs.size(), "a member's list of scalers");
  require_numbers(member.weights, weight_count(equations.layer_sizes()), "a member's list of weights");
  require_numbers(member.rate_offsets, process.network.outputs.size(), "a member's list of rate offsets");
  require_numbers(member.rate_scales, process.network.outputs.size(), "a member's list of rate scales");
  require_numbers(member.parameters, process.parameters.size(), "a member's list of parameters");
  require(member.parameter_errors.size() == process.parameters.size(), "a member's list of standard errors");
  require_numbers(member.initial, equations.fitted_states.size(), "a member's list of initial values");
  require(member.parameter_freedom.empty() || member.parameter_freedom.size() == process.parameters.size(),
          "a member's degrees of freedom");
  check_variation(member.variation, process);
}

void check_domain(const Domain& domain, std::size_t inputs) {
  if (!domain.exists()) return;
  require_numbers(domain.means, inputs, "the domain");
  require(inputs > 0 && domain.spreads.size() == inputs && std::ranges::all_of(domain.spreads, positive),
          "the domain");
  require(domain.threshold >= 0 && domain.threshold <= 1, "the domain's threshold");
  for (const Cluster& cluster : domain.clusters) {
    require_numbers(cluster.centre, inputs, "a centre of the domain");
    require(positive(cluster.width), "a width of the domain");
  }
}

void check(const ModelData& data, const Equations& equations) {
  const Process& process = equations.process;
  require(!data.members.empty(), "the list of members");
  check_limit(length(data.members), limits::members, "members");
  for (const Member& member : data.members) {
    check_member(member, equations);
    check_groups(member, data.members[0], equations);
    require(member.variation.covariance.size() == data.members[0].variation.covariance.size(),
            "a member's covariance");
  }
  require(data.central_member >= 0 && data.central_member < length(data.members), "the central member");
  for (const Constant& constant : process.constants) require(std::isfinite(constant.value), "a constant");
  require(data.structure.layer_sizes == equations.layer_sizes(), "the list of layer sizes");
  require(data.structure.scales.size() == process.states.size(), "the list of state scales");
  for (const StateScale& scale : data.structure.scales)
    require(positive(scale.size) && positive(scale.sigma) && positive(scale.floor) && positive(scale.fade),
            "a state's scale");
  require(positive(data.structure.duration), "the duration");
  require(!data.dt || positive(*data.dt), "dt");
  require(data.bands.empty() || data.bands.size() == process.outputs.size(), "the list of bands");
  for (const Band& band : data.bands)
    require(positive(band.sigma) && positive(1 + band.noise) && positive(1 + band.factor) &&
                positive(band.model_factor),
            "a band");
  check_domain(data.domain, process.network.inputs.size());
  require(data.domain.ranges.empty() || data.domain.ranges.size() == process.states.size(),
          "the list of state ranges");
  require_numbers(data.typical_states, process.states.size(), "the list of typical states");
  require_numbers(data.typical_inputs, equations.signals.size(), "the list of typical inputs");
}

}  // namespace

Ensemble::Ensemble(ModelData contents) : data(std::move(contents)), equations(data.process) {
  check(data, equations);
  dynamics.reserve(data.members.size());
  for (const Member& member : data.members) dynamics.emplace_back(equations, data.structure, member);
  for (int i = 0; i < length(data.process.parameters); ++i)
    parameters.push_back(estimate_parameter(data.process, data.members, i));
  variation = common_variation(data.members);
  group_spreads.resize(parameters.size() + equations.exponents.size());
  for (const Member& member : data.members)
    for (int k = 0; const double spread : spreads_between_groups(equations, member))
      group_spreads[k++] += spread / length(data.members);
  if (!variation.noise.empty()) choose_central_member(data.central_member);
  state_names = names_of(data.process.states);
  input_names = names_of(equations.signals);
  output_names = names_of(data.process.outputs);
  event_names = names_of(data.process.events);
}

void Ensemble::choose_central_member(int member) {
  data.central_member = member;
  central.emplace(equations, data.structure, data.members[member], Extras{.rate_factors = true});
}

const std::vector<Dynamics>& Ensemble::compiled(OnDemand& kept, Extras extras) const {
  std::call_once(kept.once, [&] {
    kept.dynamics.reserve(data.members.size());
    for (const Member& member : data.members)
      kept.dynamics.emplace_back(equations, data.structure, member, extras);
  });
  return kept.dynamics;
}

const std::vector<std::string>& Model::states() const { return ensemble_->state_names; }
const std::vector<std::string>& Model::inputs() const { return ensemble_->input_names; }
const std::vector<std::string>& Model::outputs() const { return ensemble_->output_names; }
const std::vector<std::string>& Model::rates() const { return process().network.outputs; }
const std::vector<std::string>& Model::events() const { return ensemble_->event_names; }
const Process& Model::process() const { return ensemble_->data.process; }
const std::vector<Member>& Model::members() const { return ensemble_->data.members; }
const std::vector<Estimate>& Model::parameters() const { return ensemble_->parameters; }
const std::vector<Noise>& Model::noise() const { return ensemble_->variation.noise; }
bool Model::has_domain() const { return ensemble_->data.domain.exists(); }
const std::vector<double>& Model::typical_states() const { return ensemble_->data.typical_states; }
const std::vector<double>& Model::typical_inputs() const { return ensemble_->data.typical_inputs; }

}  // namespace hybridfit
