#include "solver/input_feed.hpp"

namespace hybridfit {

InputFeed::InputFeed(const Equations& equations) : time_slot_(equations.layout.time) {
  for (const Signal& signal : equations.signals) channels_.emplace_back().slot = signal.slot;
}

void InputFeed::attach(int lane, const Schedule& schedule) {
  for (int s = 0; s < length(channels_); ++s) {
    Channel& channel = channels_[s];
    channel.pieces[lane] = &schedule.curves[s].pieces;
    channel.current[lane] = 0;
    channel.until[lane] = -kInfinity;
  }
  until_[lane] = -kInfinity;
}

void InputFeed::Channel::seek(int lane, double time) {
  const std::vector<Piece>& curve = *pieces[lane];
  const int last = length(curve) - 1;
  int& at = current[lane];
  while (at < last && curve[at + 1].start <= time) ++at;
  while (at > 0 && curve[at].start > time) --at;
  const Piece& piece = curve[at];
  start[lane] = piece.start;
  from[lane] = at > 0 ? piece.start : -kInfinity;
  until[lane] = at < last ? curve[at + 1].start : kInfinity;
  for (int power = 0; power < 4; ++power) coefficients[power][lane] = piece.coefficients[power];
  curved |= piece.coefficients[2] != 0 || piece.coefficients[3] != 0;
}

HYBRIDFIT_KERNEL void InputFeed::write(const Lanes& time, Lanes* frame) {
  const auto outside = [&](const Lanes& from, const Lanes& until) {
    return any((time < from).select(Lanes::Ones(), (time >= until).select(Lanes::Ones(), Lanes::Zero())));
  };
  if (outside(from_, until_)) {
    from_.setConstant(-kInfinity);
    until_.setConstant(kInfinity);
    for (Channel& channel : channels_) {
      if (outside(channel.from, channel.until))
        for (int lane = 0; lane < kLanes; ++lane)
          if (time[lane] >= channel.until[lane] || time[lane] < channel.from[lane])
            channel.seek(lane, time[lane]);
      from_ = from_.max(channel.from);
      until_ = until_.min(channel.until);
    }
  }
  frame[time_slot_] = time;
  for (const Channel& channel : channels_) {
    const auto& c = channel.coefficients;
    const Lanes s = time - channel.start;
    const Lanes slope = channel.curved ? Lanes(c[1] + s * (c[2] + s * c[3])) : c[1];
    frame[channel.slot] = c[0] + s * slope;
  }
}

}  // namespace hybridfit
