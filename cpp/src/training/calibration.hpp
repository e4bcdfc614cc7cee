// How far to trust an ensemble, judged on the runs that its members did not train on.
#pragma once

#include <string>
#include <vector>

#include "prediction/predict.hpp"
#include "training/training_data.hpp"

namespace hybridfit {

/// Every member's simulation of every training run.
class Review {
 public:
  Review(const Ensemble& ensemble, const TrainingData& data);

  std::vector<Band> bands() const;
  /// By run: the network's inputs along the ensemble's prediction.
  std::vector<Points> network_inputs() const;
  std::vector<double> typical_states() const;
  /// What the user should know about the fit, the bands and dt.
  std::vector<std::string> warnings() const;

 private:
  /// One measured sample against the ensemble.
  struct Miss {
    double sigma;
    double seen;    ///< the error of the whole ensemble
    double unseen;  ///< that of the members that did not train on the run; NaN if all did
    double variance;
  };
  void add_misses(int run, const MemberMean& unseen);

  const Ensemble& ensemble_;
  const TrainingData& data_;
  TableLayout columns_;
  std::vector<Itinerary> runs_;
  std::vector<MemberMean> consensus_;
  std::vector<std::vector<Miss>> misses_;  ///< by output
  int unseen_runs_ = 0;
  std::optional<DtAdvice> dt_advice_;
};

}  // namespace hybridfit
