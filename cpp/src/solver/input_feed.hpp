#pragma once

#include <array>
#include <vector>

#include "data/schedule.hpp"

namespace hybridfit {

/// Writes the time and the inputs into a frame. It keeps each lane's current cubics side by side, so that
/// only passing from one piece to another needs work on a single lane.
class InputFeed {
 public:
  explicit InputFeed(const Equations& equations);

  void attach(int lane, const Schedule& schedule);
  void write(const Lanes& time, Lanes* frame);

 private:
  struct Channel {
    int slot = 0;
    bool curved = false;
    Lanes from = Lanes::Zero(), until = Lanes::Zero();  ///< when the current pieces hold
    Lanes start = Lanes::Zero();
    std::array<Lanes, 4> coefficients = {Lanes::Zero(), Lanes::Zero(), Lanes::Zero(), Lanes::Zero()};
    std::array<const std::vector<Piece>*, kLanes> pieces{};
    std::array<int, kLanes> current{};

    void seek(int lane, double time);
  };

  int time_slot_;
  std::vector<Channel> channels_;
  Lanes from_ = Lanes::Zero(), until_ = Lanes::Zero();  ///< when all current pieces hold
};

}  // namespace hybridfit
