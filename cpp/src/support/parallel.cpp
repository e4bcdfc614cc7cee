#include "support/parallel.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "hybridfit/settings.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// No exception may leave an OpenMP region, so the first is kept for later.
class FirstFailure {
 public:
  template <class Work>
  bool attempt(const Work& work) {
    try {
      work();
      return true;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      return false;
    }
  }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr failure_;
};

/// Decayed states and saturated units give subnormal numbers, which are a hundred times slower on some CPUs.
void flush_subnormals() {
#ifdef __SSE2__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

}  // namespace

int usable_threads() {
#ifdef _OPENMP
  int count = std::min(omp_get_num_procs(), omp_get_max_threads());
  // A container's quota is not part of the affinity mask.
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) count = std::min(count, static_cast<int>(std::ceil(quota / period)));
  return std::max(count, 1);
#else
  return 1;
#endif
}

void parallel_for(long count, int threads, const std::function<void(long, Team&)>& work,
                  const std::function<void()>& poll) {
  if (threads < 0) throw StudyError(text("threads is ", threads, ", but must be 0 (all cores) or more."));
  check_limit(threads, limits::threads, "threads");
  if (threads == 0) threads = usable_threads();

  Team team;
  FirstFailure failure;
  std::atomic<long> next = 0;
  std::mutex mutex;
  std::condition_variable changed;
  bool news = false, over = false;
  const auto announce = [&](bool& flag) {
    const std::lock_guard lock(mutex);
    flag = true;
    changed.notify_one();
  };

  // GNU OpenMP ties its pool to the thread that opens the region, and hangs if a forked child uses that pool.
  // A fresh thread has a fresh pool, and leaves the caller free for progress and Ctrl-C.
  std::thread leader([&] {
#pragma omp parallel num_threads(threads)
    {
      flush_subnormals();
      for (long item; !team.cancelled && (item = next++) < count;) {
        if (!failure.attempt([&] { work(item, team); })) team.cancelled = true;
        announce(news);
      }
      ++team.idle;  // at the closing barrier, this thread runs the tasks of the others
    }
    announce(over);
  });

  for (bool last = false; !last;) {
    {
      std::unique_lock lock(mutex);
      changed.wait_for(lock, std::chrono::milliseconds(100),
                       [&] { return std::exchange(news, false) || over; });
      last = over;
    }
    if (poll && !team.cancelled && !failure.attempt(poll)) team.cancelled = true;
  }
  leader.join();
  failure.rethrow();
}

void share_out(int parts, const std::function<void(int)>& work) {
  if (parts == 1) return work(0);
  FirstFailure failure;
#pragma omp taskloop grainsize(1) default(shared)
  for (int part = 0; part < parts; ++part) failure.attempt([&] { work(part); });
  failure.rethrow();
}

}  // namespace hybridfit
