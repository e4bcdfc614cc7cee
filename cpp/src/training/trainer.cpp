#include <algorithm>
#include <map>
#include <mutex>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "training/calibration.hpp"
#include "training/start.hpp"

namespace hybridfit {

Trainer::Trainer(const Process& process, const std::vector<Run>& runs, const Settings& settings,
                 Plugins plugins)
    : problem_(std::make_shared<const Problem>(process, runs, settings, std::move(plugins))) {}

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

Model Trainer::train(int threads) const {
  std::vector<StartId> ids;
  for (long boot = 1; boot <= *overview().settings.boots; ++boot)
    for (long start = 1; start <= *overview().settings.starts; ++start) ids.push_back({boot, start});
  std::vector<Start> starts;
  run(ids, threads, [&](Start start) { starts.push_back(std::move(start)); });
  std::vector<std::string> unread;
  return assemble(best_of_each_boot(starts), unread);
}

std::vector<Member> best_of_each_boot(const std::vector<Start>& starts) {
  const auto rank = [](const Start* start) { return std::pair(start->kept[0].valid_error, start->start); };
  std::map<long, const Start*> best;
  for (const Start& start : starts) {
    if (start.kept.empty() || start.kept[0].valid_error == kInfinity) continue;
    const Start*& of_boot = best[start.boot];
    if (!of_boot || rank(&start) < rank(of_boot)) of_boot = &start;
  }
  if (best.empty())
    throw TrainingError("Every start diverged. Check the equations, and the starts of the parameters.");
  std::vector<Member> members;
  for (const auto& entry : best) members.push_back(entry.second->kept[0].member);
  return members;
}

Model Trainer::assemble(std::vector<Member> members, std::vector<std::string>& warnings) const {
  const Problem& problem = *problem_;
  const Settings& settings = problem.settings();
  const auto ensemble =
      std::make_shared<Ensemble>(ModelData{problem.equations.process,
                                           problem.structure,
                                           settings.integrator,
                                           settings.dt,
                                           std::move(members),
                                           {},
                                           {},
                                           std::vector<double>(problem.equations.state_count()),
                                           typical_inputs(problem.evidence.runs)});
  const Review review(*ensemble, problem.evidence);
  ensemble->data.bands = review.bands();
  ensemble->data.typical_states = review.typical_states();
  if (problem.plugins.clustering)
    ensemble->data.domain =
        find_domain(review.network_inputs(), *problem.plugins.clustering, settings.threshold, settings.seed);
  for (const std::string& warning : review.warnings()) warnings.push_back(warning);
  return Model(ensemble);
}

Model Model::with_members(std::vector<Member> members, const std::vector<Run>& runs,
                          const Plugins& plugins) const {
  ModelData data = ensemble_->data;
  data.members = std::move(members);
  const auto ensemble = std::make_shared<Ensemble>(std::move(data));
  Overview unread;
  const Evidence evidence(ensemble->equations, runs, {}, plugins, unread);
  ensemble->data.bands = Review(*ensemble, evidence).bands();
  return Model(ensemble);
}

}  // namespace hybridfit
