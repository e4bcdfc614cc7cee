#pragma once

#include <boost/test/unit_test.hpp>

#include "plugins.hpp"
#include "stored.hpp"

namespace hf = hybridfit;

using Names = std::vector<std::string>;
using Numbers = std::vector<double>;

struct Near {
  double value, tolerance;

  friend bool operator==(double found, const Near& near) {
    return std::abs(found - near.value) <= near.tolerance * (1 + std::abs(near.value));
  }
  friend std::ostream& operator<<(std::ostream& stream, const Near& near) {
    return stream << near.value << " within " << near.tolerance;
  }
};

/// Equal to all that is within `tolerance` times (1 + the value).
inline Near near(double value, double tolerance) { return {value, tolerance}; }

/// Whether an exception's message holds the words.
inline auto says(const std::string& words) {
  return [words](const std::exception& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  };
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
