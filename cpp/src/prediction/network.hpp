#pragma once

#include <vector>

#include "model/ensemble.hpp"

namespace hybridfit {

/// A member's network alone, before any fading.
class BareNetwork {
 public:
  BareNetwork(const Network& network, const Structure& structure, const Member& member);
  BareNetwork(const BareNetwork&) = delete;

  /// At unscaled inputs: by point, then rate.
  std::vector<double> rates(const std::vector<double>& weights, const Points& points) const;

 private:
  Equations equations_;
  Dynamics dynamics_;
};

/// Those of all members, one after another.
std::vector<double> network_outputs(const Ensemble& ensemble, const Points& points);

}  // namespace hybridfit
