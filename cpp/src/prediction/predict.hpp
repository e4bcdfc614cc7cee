#pragma once

#include "prediction/member_mean.hpp"

namespace hybridfit {

enum class Members { all, held_out };

/// The table of what `simulate` makes of the runs. Throws DataError where a run cannot be simulated for a
/// fault of its own.
Prediction prediction_table(
    const Ensemble& ensemble, const std::vector<Run>& runs, const Plugins& plugins,
    const std::function<void(const std::vector<Schedule>&, const TakeRun&)>& simulate);

Prediction predict(const Ensemble& ensemble, const std::vector<Run>& runs, const Plugins& plugins,
                   const Stepping& stepping, int threads, const Progress& progress,
                   Members members = Members::all);

}  // namespace hybridfit
