#include <algorithm>
#include <map>
#include <mutex>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "training/start.hpp"

namespace hybridfit {

Trainer::Trainer(const Process& process, const std::vector<Run>& runs, const Settings& settings,
                 Plugins plugins)
    : problem_(std::make_shared<const Problem>(process, runs, settings, std::move(plugins))) {
  if (!problem_->has_unknowns())
    throw StudyError("There is nothing to fit: add a [network] or [parameters], or use simulate.");
}

Overview check(const Process& process, const std::vector<Run>& runs, const Settings& settings,
               Plugins plugins) {
  return Problem(process, runs, settings, std::move(plugins)).overview;
}

const Overview& Trainer::overview() const { return problem_->overview; }

void Trainer::run(const std::vector<StartId>& starts, int threads, const std::function<void(Start)>& finished,
                  const Progress& progress) const {
  std::map<long, BootSetup> boots;
  for (const StartId& id : starts) {
    if (id.boot < 1 || id.boot > length(problem_->boots) || id.start < 1)
      throw StudyError(text("There is no start ", id.start, " of boot ", id.boot, "."));
    if (!boots.contains(id.boot)) boots.emplace(id.boot, BootSetup(*problem_, problem_->boots[id.boot - 1]));
  }

  std::mutex mutex;
  std::deque<Start> waiting;
  std::atomic<long> done = 0;
  const auto deliver = [&] {
    for (std::unique_lock lock(mutex); !waiting.empty(); lock.lock()) {
      Start start = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      finished(std::move(start));
    }
  };
  const auto train_one = [&](long item, Team& team) {
    Start start = train_start(*problem_, boots.at(starts[item].boot), starts[item], team, done);
    const std::lock_guard lock(mutex);
    waiting.push_back(std::move(start));
  };
  try {
    parallel_for(length(starts), threads, train_one, [&] {
      deliver();
      if (progress) progress(done);
    });
  } catch (...) {
    deliver();
    throw;
  }
}

Outcome Trainer::fit(int threads) const {
  std::vector<StartId> ids;
  for (long boot = 1; boot <= *overview().settings.boots; ++boot)
    for (long start = 1; start <= *overview().settings.starts; ++start) ids.push_back({boot, start});
  std::vector<Start> starts;
  run(ids, threads, [&](Start start) { starts.push_back(std::move(start)); });
  std::ranges::sort(starts, {}, [](const Start& start) { return std::pair(start.start, start.boot); });
  Outcome outcome = assemble(starts, threads);
  outcome.starts = std::move(starts);
  return outcome;
}

}  // namespace hybridfit
