#include <algorithm>
#include <map>
#include <mutex>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"
#include "support/statistics.hpp"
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
  std::vector<Member> members;
  for (const std::size_t best : best_of_each_boot(starts)) members.push_back(starts[best].kept[0].member);
  if (members.empty())
    throw TrainingError("Every start diverged. Check the equations, and the starts of the parameters.");
  std::vector<std::string> unread;
  return assemble(members, unread);
}

std::vector<std::size_t> best_of_each_boot(const std::vector<Start>& starts) {
  const auto model = [&](std::size_t i) -> const KeptModel& { return starts[i].kept[0]; };
  const auto rank = [&](std::size_t i) { return std::pair(model(i).valid_error, starts[i].start); };
  std::map<long, std::size_t> of_boots;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i].kept.empty() || !std::isfinite(model(i).valid_error)) continue;
    std::size_t& best = of_boots.try_emplace(starts[i].boot, i).first->second;
    if (rank(i) < rank(best)) best = i;
  }
  std::vector<std::size_t> best;
  std::vector<double> errors;
  for (const auto& entry : of_boots)
    best.push_back(entry.second), errors.push_back(model(entry.second).train_error);
  std::erase_if(best, [&, stuck = std::max(3 * quantile(errors, 0.5), 0.1)](std::size_t i) {
    return model(i).train_error > stuck;
  });
  return best;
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
                                           typical_inputs(problem.data.runs)});
  const Review review(*ensemble, problem.data);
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
  ModelData model = ensemble_->data;
  model.members = std::move(members);
  const auto ensemble = std::make_shared<Ensemble>(std::move(model));
  Overview unread;
  const TrainingData data(ensemble->equations, runs, {}, plugins, unread);
  ensemble->data.bands = Review(*ensemble, data).bands();
  return Model(ensemble);
}

}  // namespace hybridfit
