#include "observation/bands.hpp"

namespace hybridfit {

BandShapes::BandShapes(const Process& process, const std::vector<Band>& bands)
    : bands_(bands), sigmas_(bands.size()) {
  for (int o = 0; o < length(bands); ++o)
    if (!process.outputs[o].sigma.empty() &&
        !sigmas_[o].emplace(process, process.outputs[o]).columns().empty())
      sigmas_[o].reset();
}

std::pair<double, double> BandShapes::around(int output, double mean, double members_variance) {
  const Band& band = bands_[output];
  const double own = sigmas_[output] ? (*sigmas_[output])({mean}) : kMissing;
  const double half = band.half_width(std::isfinite(own) ? own : band.sigma, members_variance);
  return {mean - half, mean + half};
}

}  // namespace hybridfit
