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

TEST_CASE("training finds a parameter") {
  hf::Process process;
  process.parameters = {{.name = "k", .start = 0.5, .min = 0}};
  process.states = {{"y", "-k * y"}};
  for (const hf::Integrator integrator : {hf::Integrator::automatic, hf::Integrator::implicit}) {
    hf::Settings settings;
    settings.integrator = integrator;
    settings.starts = 1;
    const hf::Model model =
        hf::Trainer(process, {decay_run(2), decay_run(5)}, settings, example::plugins()).train();
    CHECK(model.parameters()[0].value == near(0.3, 1e-3));
  }
}

TEST_CASE("a network learns a rate with the program's own plugins") {
  for (const hf::Learning learning : {hf::Learning::sensitivity, hf::Learning::differential}) {
    const hf::Model model = network_trainer(example::plugins(), learning).train();
    const Numbers predicted = model.predict({decay_run(3)}, {}).columns[0].values;
    CHECK(predicted.back() == near(3 * std::exp(-1.5), 0.05));
    CHECK(model.has_domain());
  }
}

TEST_CASE("the number of threads does not change the model") {
  const hf::Trainer trainer = network_trainer(example::plugins());
  CHECK(trainer.train(1).to_json() == trainer.train(3).to_json());
}

TEST_CASE("a missing plugin is named") {
  hf::Plugins plugins = example::plugins();
  plugins.activations.erase("Algebraic");
  CHECK_THROWS_WITH_AS(network_trainer(plugins), doctest::Contains("Algebraic"), hf::PluginError);
}

TEST_CASE("an exception in a callback stops the training and passes on") {
  const auto stop = [](hf::Start) { throw std::domain_error("enough"); };
  CHECK_THROWS_AS(network_trainer(example::plugins()).run({{1, 1}, {1, 2}}, 2, stop), std::domain_error);
}
