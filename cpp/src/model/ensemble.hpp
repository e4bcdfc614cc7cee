// What a Model holds.
#pragma once

#include <cmath>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "equations/dynamics.hpp"
#include "hybridfit/settings.hpp"
#include "model/domain.hpp"
#include "observation/bands.hpp"

namespace hybridfit {

/// The contents of a model file.
struct ModelData {
  Process process;
  Structure structure;
  Integrator integrator = Integrator::automatic;
  std::optional<double> dt;
  std::vector<Member> members{};
  std::vector<Band> bands{};  ///< empty for a model that was never trained
  Domain domain{};
  std::vector<double> typical_states, typical_inputs;
  int central_member =
      0;  ///< the nearest to the mean, which stands for all where a run is estimated or varied
  std::string reading = "{}";  ///< a JSON object on how to read data files, which the core only keeps
};

struct Ensemble {
  /// Checks every size, and compiles each member.
  explicit Ensemble(ModelData data);
  Ensemble(const Ensemble&) = delete;

  void choose_central_member(int member);
  const Member& central_member() const { return data.members[data.central_member]; }
  bool has_group_spreads() const { return !central_member().groups.empty(); }
  BandShapes band_shapes() const { return {data.process, data.bands, variation.noise}; }
  /// Each member with factors on its rates, and with derivatives by the inputs too. They are compiled when
  /// they are first asked for.
  const std::vector<Dynamics>& dynamics_with_factors() const {
    return compiled(with_factors_, {true, false});
  }
  const std::vector<Dynamics>& dynamics_with_controls() const {
    return compiled(with_controls_, {true, true});
  }

  ModelData data;
  Equations equations;
  std::vector<Dynamics> dynamics;
  std::vector<Estimate> parameters;
  Variation variation;
  std::vector<double> group_spreads;  ///< of each coefficient, where the group is not known; else 0
  std::optional<Dynamics> central;    ///< with factors on its rates; only where the noise was learned
  std::vector<std::string> state_names, input_names, output_names, event_names;

 private:
  struct OnDemand {
    std::once_flag once;
    std::vector<Dynamics> dynamics;
  };
  const std::vector<Dynamics>& compiled(OnDemand& kept, Extras extras) const;
  mutable OnDemand with_factors_, with_controls_;
};

}  // namespace hybridfit
