#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "equations/function.hpp"
#include "solver/methods.hpp"

namespace hybridfit {

/// What a simulation did, kept so that it can be differentiated backward.
class Trace {
 public:
  struct Entry {
    const Function* jump = nullptr;  ///< an event or a starting value; null for a step
    Step step{};
    Lanes lanes = Lanes::Zero();  ///< the mask of the lanes that jump
    std::size_t record = 0;       ///< of the jump, or of the first of the step's stages
  };

  void clear() {
    entries.clear();
    used_ = 0;
  }
  /// Returns the index of `count` new lane vectors.
  std::size_t reserve(std::size_t count) {
    if (used_ + count > records_.size()) records_.resize(std::max(used_ + count, records_.size() * 3 / 2));
    used_ += count;
    return used_ - count;
  }
  void release_from(std::size_t record) { used_ = record; }
  Lanes* at(std::size_t record) { return records_.data() + record; }
  const Lanes* at(std::size_t record) const { return records_.data() + record; }
  std::size_t bytes() const { return used_ * sizeof(Lanes); }

  std::vector<Entry> entries;

 private:
  LaneBuffer records_;
  std::size_t used_ = 0;
};

}  // namespace hybridfit
