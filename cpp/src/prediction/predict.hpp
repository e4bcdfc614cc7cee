#pragma once

#include <span>

#include "prediction/consensus.hpp"

namespace hybridfit {

struct PreparedRuns {
  std::vector<Course> courses;
  std::vector<std::string> warnings;
};

Prediction predict(const Ensemble& ensemble, const PreparedRuns& runs, const Stepping& stepping, int threads,
                   const Progress& progress);

}  // namespace hybridfit
