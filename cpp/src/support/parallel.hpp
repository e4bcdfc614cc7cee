#pragma once

#include <atomic>
#include <functional>

namespace hybridfit {

/// Thrown inside workers to unwind them once the work is called off.
struct Cancelled {};

/// What the workers of one parallel loop share.
struct Team {
  std::atomic<bool> cancelled = false;
  std::atomic<int> idle = 0;  ///< threads that found no item left, and can take part in `share_out`

  void check() const {
    if (cancelled.load(std::memory_order_relaxed)) throw Cancelled{};
  }
};

/// Runs `work` for each item on up to `threads` threads (0 means all), while the caller's thread only runs
/// `poll`: ten times a second, and whenever an item ends. The first exception from either stops the rest.
void parallel_for(long count, int threads, const std::function<void(long item, Team&)>& work,
                  const std::function<void()>& poll);

/// From inside a worker: runs `work` for each part, with the help of idle threads.
void share_out(int parts, const std::function<void(int part)>& work);

}  // namespace hybridfit
