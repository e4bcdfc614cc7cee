#include "prediction/network.hpp"

#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// The network as a process of its own, with nothing around it.
Process process_of(const Network& network) {
  Process process;
  process.network = network;
  for (int i = 0; i < length(network.inputs); ++i)
    process.inputs.push_back({process.network.inputs[i] = text("input", i)});
  for (int j = 0; j < length(network.outputs); ++j)
    process.outputs.push_back({process.network.outputs[j] = text("rate", j)});
  return process;
}

Structure without_states(Structure structure) {
  structure.scales.clear();
  return structure;
}

}  // namespace

BareNetwork::BareNetwork(const Network& network, const Structure& structure, const Member& member)
    : equations_(process_of(network)), dynamics_(equations_, without_states(structure), member) {}

std::vector<double> BareNetwork::rates(const std::vector<double>& weights, const Points& points) const {
  std::vector<double> found;
  LaneBuffer frame = dynamics_.make_frame();
  for (int first = 0; first < length(points); first += kLanes) {
    const int count = std::min(kLanes, length(points) - first);
    for (int l = 0; l < count; ++l)
      for (int i = 0; i < length(equations_.process.inputs); ++i)
        frame[equations_.layout.inputs + i][l] = points[first + l][i];
    dynamics_.outputs.evaluate(frame.data(), weights.data());
    for (int l = 0; l < count; ++l)
      for (int j = 0; j < dynamics_.outputs.size(); ++j)
        found.push_back(dynamics_.outputs.value(frame.data(), j)[l]);
  }
  return found;
}

std::vector<double> network_outputs(const Ensemble& ensemble, const Points& points) {
  std::vector<double> rates;
  for (const Member& member : ensemble.data.members) {
    const BareNetwork network(ensemble.data.process.network, ensemble.data.structure, member);
    for (const double rate : network.rates(member.weights, points)) rates.push_back(rate);
  }
  return rates;
}

}  // namespace hybridfit
