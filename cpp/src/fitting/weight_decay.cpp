#include "fitting/weight_decay.hpp"

#include <algorithm>

#include "support/knob.hpp"
#include "support/statistics.hpp"

namespace hybridfit {

WeightDecay::WeightDecay(const std::vector<int>& sizes, int unknowns, double strength, bool adapts)
    : strengths_(Vector::Zero(unknowns)), adapts_(adapts && !sizes.empty()) {
  const int mode = knob("GROUPS", 1);
  for (int l = 1; l < length(sizes); ++l) {
    const int first = length(families_);
    const bool by_input = l == 1 && (mode & 1), by_unit = l + 1 == length(sizes) && (mode & 2);
    families_.resize(first + (by_input ? sizes[l - 1] : by_unit ? sizes[l] : 1), knob("FAM", 1) ? l : 0);
    families_.push_back(knob("FAM", 1) == 2 ? l + length(sizes) : knob("FAM", 1) ? l : 0);
    for (int i = 0; i <= sizes[l - 1]; ++i)
      for (int j = 0; j < sizes[l]; ++j)
        groups_.push_back(i == sizes[l - 1] ? length(families_) - 1
                                            : first + (by_input  ? i
                                                       : by_unit ? j
                                                                 : 0));
  }
  strengths_.head(length(groups_)).setConstant(strength);
}

void WeightDecay::update(const Vector& values, const Vector& determined, double cost, double samples) {
  struct Sums {
    double determined = 0, squares = 0;
  };
  std::vector<Sums> groups(families_.size()), families(64);
  for (int i = 0; i < length(groups_); ++i) {
    for (Sums* sums : {&groups[groups_[i]], &families[families_[groups_[i]]]}) {
      sums->determined += determined[i];
      sums->squares += square(values[i]);
    }
  }
  const double noise = knob("BOOST", 1) * cost / std::max(samples - determined.sum(), 0.1 * samples);
  const double nu = knob("NU", 2), nu0 = knob("NU0", 1), most = knob("AMAX", 1e3), rate = knob("RATE", 10),
               s0 = knob("S0", 0.3);
  for (int i = 0; i < length(groups_); ++i) {
    const Sums &group = groups[groups_[i]], &family = families[families_[groups_[i]]];
    const double usual = (family.squares + nu0 * s0) / (family.determined + nu0);
    const double variance = (group.squares + nu * usual) / (group.determined + nu);
    strengths_[i] = std::clamp(std::min(noise / variance, most), strengths_[i] / rate, strengths_[i] * rate);
  }
}

}  // namespace hybridfit
