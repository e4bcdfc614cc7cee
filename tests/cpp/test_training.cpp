#include "support.hpp"

namespace {

hf::Trainer network_trainer(const hf::Plugins& plugins, hf::Learning learning = hf::Learning::sensitivity) {
  hf::Process process;
  process.network = {
      .inputs = {"y"}, .outputs = {"r"}, .hidden_units = 2, .activation = "Algebraic", .scalers = {"Range"}};
  process.states = {{"y", "r"}};
  hf::Settings settings;
  settings.learning = learning;
  settings.boots = settings.starts = 2;
  settings.iterations = 30;
  return hf::Trainer(process, {decay_run(1), decay_run(2), decay_run(4), decay_run(5)}, settings, plugins);
}

}  // namespace

BOOST_AUTO_TEST_CASE(training_finds_a_parameter) {
  hf::Process process;
  process.parameters = {{.name = "k", .start = 0.5, .min = 0}};
  process.states = {{"y", "-k * y"}};
  for (const hf::Integrator integrator : {hf::Integrator::automatic, hf::Integrator::implicit}) {
    hf::Settings settings;
    settings.integrator = integrator;
    settings.starts = 1;
    const hf::Model model =
        hf::Trainer(process, {decay_run(2), decay_run(5)}, settings, example::plugins()).train();
    BOOST_TEST(model.parameters()[0].value == near(0.3, 1e-3));
  }
}

BOOST_AUTO_TEST_CASE(a_network_learns_a_rate_with_the_programs_own_plugins) {
  for (const hf::Learning learning : {hf::Learning::sensitivity, hf::Learning::differential}) {
    const hf::Model model = network_trainer(example::plugins(), learning).train();
    const Numbers predicted = model.predict({decay_run(3)}, {}).columns[0].values;
    BOOST_TEST(predicted.back() == near(3 * std::exp(-1.5), 0.05));
    BOOST_TEST(model.has_domain());
  }
}

BOOST_AUTO_TEST_CASE(the_number_of_threads_does_not_change_the_model) {
  const hf::Trainer trainer = network_trainer(example::plugins());
  BOOST_TEST(trainer.train(1).to_json() == trainer.train(3).to_json());
}

BOOST_AUTO_TEST_CASE(fit_returns_decisions_warnings_scores_and_why_each_start_ended) {
  hf::Process process;
  process.parameters = {{.name = "k", .start = 0.5}, {.name = "twin", .start = 0.2}};
  process.states = {{"y", "-(k + twin) * y"}};
  const auto fit = [&](long iterations) {
    hf::Settings settings;
    settings.boots = 1;
    settings.starts = 2;
    settings.iterations = iterations;
    return hf::Trainer(process, {decay_run(2), decay_run(5)}, settings, example::plugins()).fit();
  };
  const hf::Outcome outcome = fit(200);
  BOOST_TEST(std::ranges::count(outcome.decisions, "setting", &hf::Decision::topic) > 0);
  BOOST_TEST(std::ranges::any_of(outcome.warnings, [](const std::string& warning) {
    return warning.find("'twin'") != std::string::npos;  // only the sum of the two is determined
  }));
  BOOST_TEST_REQUIRE(outcome.assessment.training.size() == 1);
  BOOST_TEST(outcome.assessment.training[0].score.samples == 10);
  BOOST_TEST(outcome.assessment.training[0].score.rmse < 1e-2);
  BOOST_TEST(std::ranges::count(outcome.starts, hf::Stopped::converged, &hf::Start::stopped) == 2);
  BOOST_TEST(std::ranges::count(fit(1).starts, hf::Stopped::iteration_limit, &hf::Start::stopped) == 2);
}

BOOST_AUTO_TEST_CASE(a_missing_plugin_is_named) {
  hf::Plugins plugins = example::plugins();
  plugins.activations.erase("Algebraic");
  BOOST_CHECK_EXCEPTION(network_trainer(plugins), hf::PluginError, says("Algebraic"));
}

BOOST_AUTO_TEST_CASE(an_exception_in_a_callback_stops_the_training_and_passes_on) {
  const auto stop = [](hf::Start) { throw std::domain_error("enough"); };
  BOOST_CHECK_THROW(network_trainer(example::plugins()).run({{1, 1}, {1, 2}}, 2, stop), std::domain_error);
}
