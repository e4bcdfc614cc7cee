#include "support/parallel.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#elif defined(__linux__)
#include <sched.h>
#endif
#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "hybridfit/settings.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

/// No exception may leave a thread, so the first is kept for later.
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
#if defined(__SSE2__) || defined(_M_X64)
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

/// Lets the threads of one loop that have no item left do parts of the others' items. OpenMP's tasks would do
/// the same, but not every compiler has them.
class Crew {
 public:
  /// A thread begins to take items.
  void enter() {
    const std::lock_guard lock(mutex_);
    ++with_items_;
  }

  /// It has found no more, and helps until all items are done.
  void help() {
    std::unique_lock lock(mutex_);
    --with_items_;
    announce();
    while (with_items_ > 0) offers_.empty() ? await_change(lock) : do_part(*offers_.front(), lock);
  }

  void share(int parts, const std::function<void(int)>& work) {
    Offer offer{work, parts};
    std::unique_lock lock(mutex_);
    offers_.push_back(&offer);
    announce();
    while (offer.done < parts) offer.taken < parts ? do_part(offer, lock) : await_change(lock);
    offer.failure.rethrow();
  }

 private:
  struct Offer {
    const std::function<void(int)>& work;
    int parts, taken = 0, done = 0;
    FirstFailure failure{};
  };

  void do_part(Offer& offer, std::unique_lock<std::mutex>& lock) {
    const int part = offer.taken++;
    if (offer.taken == offer.parts) std::erase(offers_, &offer);
    lock.unlock();
    offer.failure.attempt([&] { offer.work(part); });
    lock.lock();
    if (++offer.done == offer.parts) announce();
  }

  void announce() {
    ++changes_;
    changed_.notify_all();
  }

  /// Waking a thread can take as long as a part, so it stays awake for a moment before it sleeps.
  void await_change(std::unique_lock<std::mutex>& lock) {
    const auto changed = [this, seen = changes_.load()] { return changes_ != seen; };
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    lock.unlock();
    while (!changed() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    lock.lock();
    changed_.wait(lock, changed);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<unsigned> changes_ = 0;
  std::vector<Offer*> offers_;  ///< those with parts that nobody has taken
  int with_items_ = 0;
};

thread_local Crew* own_crew = nullptr;

/// Runs `body` on up to this many threads at once, of which the caller's is one.
void on_threads(int threads, const std::function<void()>& body) {
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
  body();
#else
  std::vector<std::thread> others;
  try {
    while (std::ssize(others) + 1 < threads) others.emplace_back(body);
  } catch (const std::system_error&) {  // fewer threads give the same result
  }
  body();
  for (std::thread& other : others) other.join();
#endif
}

/// The CPUs of the affinity mask, but no more than OMP_NUM_THREADS.
int allowed_cpus() {
#ifdef _OPENMP
  return std::min(omp_get_num_procs(), omp_get_max_threads());
#else
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) count = CPU_COUNT(&mask);
#endif
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const int asked = variable ? std::atoi(variable) : 0;
  return asked > 0 ? std::min(count, asked) : count;
#endif
}

}  // namespace

int usable_threads() {
  if (!HYBRIDFIT_THREADS) return 1;
  int count = allowed_cpus();
  // A container's quota is not part of the affinity mask.
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) count = std::min(count, static_cast<int>(std::ceil(quota / period)));
  return std::max(count, 1);
}

void parallel_for(long count, int threads, const std::function<void(long, Team&)>& work,
                  const std::function<void()>& poll) {
  if (threads < 0) throw StudyError(text("threads is ", threads, ", but must be 0 (all cores) or more."));
  check_limit(threads, limits::threads, "threads");
  if (threads == 0 || !HYBRIDFIT_THREADS) threads = usable_threads();

  Team team;
  Crew crew;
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
    on_threads(threads, [&] {
      flush_subnormals();
      own_crew = &crew;
      crew.enter();
      for (long item; !team.cancelled && (item = next++) < count;) {
        if (!failure.attempt([&] { work(item, team); })) team.cancelled = true;
        announce(news);
      }
      ++team.idle;
      crew.help();
    });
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
  if (parts > 1 && own_crew) return own_crew->share(parts, work);
  for (int part = 0; part < parts; ++part) work(part);
}

}  // namespace hybridfit
