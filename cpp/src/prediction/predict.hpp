#pragma once

#include <span>

#include "prediction/member_mean.hpp"

namespace hybridfit {

struct PreparedRuns {
  std::vector<Schedule> schedules;
  std::vector<std::string> warnings;
};

Prediction predict(const Ensemble& ensemble, const PreparedRuns& runs, const Stepping& stepping, int threads,
                   const Progress& progress);

}  // namespace hybridfit
