#include "model/estimates.hpp"

#include <algorithm>
#include <cmath>

#include "support/lanes.hpp"
#include "support/statistics.hpp"

namespace hybridfit {

Estimate estimate_parameter(const Process& process, const std::vector<Member>& members, int p) {
  const Parameter& parameter = process.parameters[p];
  const double min = parameter.min.value_or(-kInfinity), max = parameter.max.value_or(kInfinity);
  Moments values, variances, freedom;
  for (const Member& member : members) {
    values.add(member.parameters[p]);
    variances.add(square(member.parameter_errors[p]));
    if (!member.parameter_freedom.empty()) freedom.add(member.parameter_freedom[p]);
  }
  const double value = values.mean;
  const double error =
      2 * variances.count > length(members) ? std::sqrt(variances.mean + values.variance()) : kMissing;
  Estimate estimate{parameter.name, value, error, min, max, Status::undetermined};

  const double half = error * (freedom.count ? student_quantile(freedom.mean) : kNormalQuantile);
  const double size = std::max(std::abs(value), std::abs(parameter.start)),
               room = std::min(value - min, max - value);
  if (!std::isnan(half)) {
    // What cannot be negative is fitted, and errs, on a logarithmic scale.
    const bool logarithmic = min >= 0 && half < value;
    estimate.low = std::max(logarithmic ? value * std::exp(-half / value) : value - half, min);
    estimate.high = std::min(logarithmic ? value * std::exp(half / value) : value + half, max);
    if (error < (min >= 0 ? value : size) && 2 * half < max - min) estimate.status = Status::determined;
  }
  if (room <= 1e-9 * size || (room < 0.05 * error && error < size)) estimate.status = Status::at_bound;
  return estimate;
}

Variation common_variation(const std::vector<Member>& members) {
  if (std::ranges::any_of(members, [](const Member& member) { return member.variation.noise.empty(); }))
    return {};
  const auto median = [&](const auto& part) {
    std::vector<double> values;
    for (const Member& member : members)
      if (const double value = part(member.variation); !std::isnan(value)) values.push_back(value);
    return (quantile(values, 0.5) + quantile(values, 0.5 + 1e-9)) / 2;
  };
  Variation common = members[0].variation;
  for (int o = 0; o < length(common.noise); ++o)
    for (const auto part : {&Noise::constant, &Noise::relative, &Noise::factor})
      common.noise[o].*part = median([&](const Variation& each) { return each.noise[o].*part; });
  common.outlier_share = median([](const Variation& each) { return each.outlier_share; });
  for (const auto list : {&Variation::parameters, &Variation::rates, &Variation::covariance})
    for (int i = 0; i < length(common.*list); ++i)
      (common.*list)[i] = median([&](const Variation& each) { return (each.*list)[i]; });
  for (int i = 0; i < length(common.initial); ++i) {
    InitialSpread& initial = common.initial[i];
    initial.estimated = median([&](const Variation& each) { return each.initial[i].estimated; }) >= 0.5;
    initial.logarithmic = median([&](const Variation& each) {
                            return each.initial[i].estimated ? each.initial[i].logarithmic : kMissing;
                          }) > 0.5;
    for (const Member& member : members)
      if (member.variation.initial[i].only_sample)
        initial.only_sample = member.variation.initial[i].only_sample;
    for (const auto part : {&InitialSpread::typical, &InitialSpread::spread})
      initial.*part = median([&](const Variation& each) {
        return each.initial[i].estimated && each.initial[i].logarithmic == initial.logarithmic
                   ? each.initial[i].*part
                   : kMissing;
      });
  }
  return common;
}

}  // namespace hybridfit
