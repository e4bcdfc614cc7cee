#pragma once

#include <doctest/doctest.h>

#include "plugins.hpp"
#include "stored.hpp"

namespace hf = hybridfit;

using Names = std::vector<std::string>;
using Numbers = std::vector<double>;

/// Within `tolerance` times (1 + the value).
inline doctest::Approx near(double value, double tolerance) {
  return doctest::Approx(value).epsilon(tolerance);
}

/// The stored model file, with the first `from` replaced.
inline std::string edited(const std::string& from, const std::string& to) {
  std::string text = stored::model().to_json();
  return text.replace(text.find(from), from.size(), to);
}

/// y' = -k y, sampled without noise for k = 0.3.
inline hf::Run decay_run(double first) {
  hf::Run run{.name = "from " + std::to_string(first), .times = {0, 1, 2, 3, 4, 5}, .columns = {}};
  for (const double time : run.times) run.columns["y"].push_back(first * std::exp(-0.3 * time));
  return run;
}
