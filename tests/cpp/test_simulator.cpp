#include <future>

#include "allocations.hpp"
#include "support.hpp"

TEST_CASE("a simulator agrees with predict") {
  for (const hf::Run& run : stored::runs()) {
    const hf::Prediction prediction = stored::model().predict({run}, example::plugins());
    for (const auto& [name, values] : stored::replay(run)) {
      const auto column = std::ranges::find(prediction.columns, name, &hf::Column::name);
      for (std::size_t row = 0; row < values.size(); ++row)
        CHECK(values[row] ==
              near(name == "in_domain" ? prediction.in_domain[row] : column->values[row], 1e-10));
    }
  }
}

TEST_CASE("a simulator reports the mean of its members, and can start again") {
  const hf::Model& model = stored::model();
  hf::Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
  Numbers mean(4), first(4), second(4), again(4);
  simulator.advance_to(5);
  simulator.states(mean);
  simulator.member_states(0, first);
  simulator.member_states(1, second);
  CHECK(first[0] != second[0]);
  CHECK(mean[0] == near((first[0] + second[0]) / 2, 1e-14));

  simulator.reset(0, model.typical_states());
  simulator.advance_to(5);
  simulator.states(again);
  CHECK(again == mean);
}

TEST_CASE("inputs follow their slopes") {
  // With V' = der(fed) + T, the volume is a polynomial of the time.
  const hf::Model model =
      hf::Model::from_json(edited("\"rate\": \"der(fed)\"", "\"rate\": \"der(fed) + T\""));
  hf::Simulator simulator(model, 1, Numbers{1, 5, 0, 1}, model.typical_inputs());
  simulator.set_inputs(Numbers{30, 0, 0.01}, Numbers{2, 0, 0.004});
  simulator.advance_to(3);
  Numbers states(4);
  simulator.states(states);
  CHECK(states[3] == near(1 + 30.01 * 2 + 2.004 * 2 * 2 / 2, 1e-12));
}

TEST_CASE("a simulator refuses what it cannot do") {
  const hf::Model& model = stored::model();
  CHECK_THROWS_AS(hf::Simulator(model, 0, Numbers{1, 1}, model.typical_inputs()), hf::Error);
  CHECK_THROWS_AS(hf::Simulator(model, 0, Numbers{1, NAN, 1, 1}, model.typical_inputs()), hf::Error);
  hf::Simulator simulator(model, 2, model.typical_states(), model.typical_inputs());
  CHECK_THROWS_WITH_AS(simulator.advance_to(1), doctest::Contains("from time 2 to 1"), hf::Error);
  CHECK_THROWS_AS(simulator.advance_to(NAN), hf::Error);
  CHECK_THROWS_AS(simulator.set_inputs(Numbers{30, INFINITY, 0}), hf::Error);
  CHECK_THROWS_AS(simulator.set_inputs(Numbers{30, 0, 0}, Numbers{1}), hf::Error);
  CHECK_THROWS_AS(simulator.fire(2, 1), hf::Error);
  CHECK_THROWS_AS(simulator.diverged(2), hf::Error);
  CHECK(simulator.time() == 2);
}

TEST_CASE("a simulator says when every member has diverged") {
  hf::Simulator simulator(stored::model(), 0, Numbers{1, 5, 0, 1}, stored::model().typical_inputs());
  simulator.fire(0, 1);  // the sample takes the whole volume, by which the balances divide
  CHECK_THROWS_AS(simulator.advance_to(2), hf::TrainingError);
  CHECK(simulator.diverged(0));
  simulator.reset(0, Numbers{1, 5, 0, 1});
  CHECK_FALSE(simulator.diverged(0));
}

TEST_CASE("evaluating and simulating allocate nothing") {
  for (const char* integrator : {"\"automatic\"", "\"implicit\""}) {
    const long at_first = allocations();
    const hf::Model model = hf::Model::from_json(edited("\"automatic\"", integrator));
    const Numbers &start = model.typical_states(), &inputs = model.typical_inputs();
    Numbers states = start, results(4), jacobian(16), rates(2), slopes(3, 1e-3);
    hf::Evaluator evaluator(model);
    hf::Simulator simulator(model, 0, start, inputs);
    const long before = allocations();
    REQUIRE(before > at_first);  // the counter works

    evaluator.derivatives(0, states, inputs, results);
    evaluator.jacobian(0, states, inputs, jacobian);
    evaluator.outputs(0, states, inputs, results);
    evaluator.rates(0, states, inputs, rates);
    evaluator.fire(1, 0.1, 0, states, inputs);
    evaluator.in_domain(0, states, inputs);

    simulator.set_inputs(inputs, slopes);
    simulator.advance_to(3);
    simulator.fire(1, 0.1);
    simulator.states(results);
    simulator.outputs(results);
    simulator.rates(rates);
    simulator.in_domain();
    simulator.member_states(1, results);
    simulator.reset(0, start);
    const long made = allocations() - before;
    CHECK(made == 0);
  }
}

TEST_CASE("threads share a model") {
  const hf::Run run = stored::runs()[0];
  const auto work = [&] {
    stored::Columns table = stored::replay(run);
    table["predicted"] = stored::model().predict({run}, example::plugins()).columns[0].values;
    return table;
  };
  const stored::Columns alone = work();
  std::vector<std::future<stored::Columns>> results;
  for (int thread = 0; thread < 8; ++thread) results.push_back(std::async(std::launch::async, work));
  for (auto& result : results) CHECK(result.get() == alone);
}
