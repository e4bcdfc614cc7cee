#include "prediction/network.hpp"

#include "support/messages.hpp"

namespace hybridfit {

std::vector<double> network_outputs(const Ensemble& ensemble, const Points& points) {
  // The network becomes a process of its own, with nothing around it.
  Process process;
  process.network = ensemble.data.process.network;
  for (int i = 0; i < length(process.network.inputs); ++i)
    process.inputs.push_back({process.network.inputs[i] = text("input", i)});
  for (int j = 0; j < length(process.network.outputs); ++j)
    process.outputs.push_back({process.network.outputs[j] = text("rate", j)});
  const Equations equations(process);
  Structure structure = ensemble.data.structure;
  structure.scales.clear();

  std::vector<double> rates;
  for (const Member& member : ensemble.data.members) {
    const Dynamics dynamics(equations, structure, member);
    LaneBuffer frame = dynamics.make_frame();
    for (int first = 0; first < length(points); first += kLanes) {
      const int count = std::min(kLanes, length(points) - first);
      for (int l = 0; l < count; ++l)
        for (int i = 0; i < length(process.inputs); ++i)
          frame[equations.layout.inputs + i][l] = points[first + l][i];
      dynamics.outputs.evaluate(frame.data(), member.weights.data());
      for (int l = 0; l < count; ++l)
        for (int j = 0; j < dynamics.outputs.size(); ++j)
          rates.push_back(dynamics.outputs.value(frame.data(), j)[l]);
    }
  }
  return rates;
}

}  // namespace hybridfit
