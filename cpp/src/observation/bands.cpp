#include "observation/bands.hpp"

#include "support/statistics.hpp"

namespace hybridfit {

BandShapes::BandShapes(const Process& process, const std::vector<Band>& bands,
                       const std::vector<Noise>& noise)
    : process_(process), bands_(bands), noise_(noise), sigmas_(bands.size()) {
  for (int o = 0; o < length(bands); ++o)
    if (!process.outputs[o].sigma.empty() &&
        !sigmas_[o].emplace(process, process.outputs[o]).columns().empty())
      sigmas_[o].reset();
}

double BandShapes::noise_variance(int output, double value, double variance) {
  if (!noise_.empty() && process_.outputs[output].sigma.empty())
    return square(noise_[output].constant) + square(noise_[output].relative) * (square(value) + variance);
  const double own = sigmas_[output] ? (*sigmas_[output])(value) : kMissing;
  return square(factor_on_sigma(output) * (std::isfinite(own) ? own : bands_[output].sigma));
}

double BandShapes::sample_variance(int output, double value, double sigma) {
  return sigmas_[output] || std::isnan(sigma) ? noise_variance(output, value)
                                              : square(factor_on_sigma(output) * sigma);
}

std::pair<double, double> BandShapes::around(int output, double mean, double variance) {
  const Band& band = bands_[output];
  variance *= square(band.model_factor);
  const double half = band.factor * std::sqrt(noise_variance(output, mean, variance) + variance);
  return {band.nonnegative && mean >= 0 ? std::max(mean - half, 0.0) : mean - half, mean + half};
}

}  // namespace hybridfit
