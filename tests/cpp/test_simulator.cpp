#include <future>

#include "allocations.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_CASE(a_simulator_agrees_with_predict) {
  for (const hf::Run& run : stored::runs()) {
    const hf::Prediction prediction = stored::model().predict({run}, example::plugins());
    for (const auto& [name, values] : stored::replay(run)) {
      const auto column = std::ranges::find(prediction.columns, name, &hf::Column::name);
      for (std::size_t row = 0; row < values.size(); ++row)
        BOOST_TEST(values[row] ==
                   near(name == "in_domain" ? prediction.in_domain[row] : column->values[row], 1e-10));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_simulator_reports_the_mean_of_its_members_and_can_start_again) {
  const hf::Model& model = stored::model();
  hf::Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
  Numbers mean(4), first(4), second(4), again(4);
  simulator.advance_to(5);
  simulator.states(mean);
  simulator.member_states(0, first);
  simulator.member_states(1, second);
  BOOST_TEST(first[0] != second[0]);
  BOOST_TEST(mean[0] == near((first[0] + second[0]) / 2, 1e-14));

  simulator.reset(0, model.typical_states());
  simulator.advance_to(5);
  simulator.states(again);
  BOOST_TEST(again == mean);
}

BOOST_AUTO_TEST_CASE(inputs_follow_their_slopes) {
  // With V' = der(fed) + T, the volume is a polynomial of the time.
  const hf::Model model =
      hf::Model::from_json(edited("\"rate\": \"der(fed)\"", "\"rate\": \"der(fed) + T\""));
  hf::Simulator simulator(model, 1, Numbers{1, 5, 0, 1}, model.typical_inputs());
  simulator.set_inputs(Numbers{30, 0, 0.01}, Numbers{2, 0, 0.004});
  simulator.advance_to(3);
  Numbers states(4);
  simulator.states(states);
  BOOST_TEST(states[3] == near(1 + 30.01 * 2 + 2.004 * 2 * 2 / 2, 1e-12));
}

BOOST_AUTO_TEST_CASE(a_simulator_refuses_what_it_cannot_do) {
  const hf::Model& model = stored::model();
  BOOST_CHECK_THROW(hf::Simulator(model, 0, Numbers{1, 1}, model.typical_inputs()), hf::Error);
  BOOST_CHECK_THROW(hf::Simulator(model, 0, Numbers{1, NAN, 1, 1}, model.typical_inputs()), hf::Error);
  hf::Simulator simulator(model, 2, model.typical_states(), model.typical_inputs());
  BOOST_CHECK_EXCEPTION(simulator.advance_to(1), hf::Error, says("from time 2 to 1"));
  BOOST_CHECK_THROW(simulator.advance_to(NAN), hf::Error);
  BOOST_CHECK_THROW(simulator.set_inputs(Numbers{30, INFINITY, 0}), hf::Error);
  BOOST_CHECK_THROW(simulator.set_inputs(Numbers{30, 0, 0}, Numbers{1}), hf::Error);
  BOOST_CHECK_THROW(simulator.fire(2, 1), hf::Error);
  BOOST_CHECK_THROW(simulator.diverged(2), hf::Error);
  BOOST_TEST(simulator.time() == 2);
}

BOOST_AUTO_TEST_CASE(a_simulator_says_when_every_member_has_diverged) {
  const hf::Model model = hf::Model::from_json(edited("\"qP * X - D * P\"", "\"1 + P^2\""));  // P = tan(t)
  hf::Simulator simulator(model, 0, Numbers{1, 5, 0, 1}, model.typical_inputs());
  BOOST_CHECK_THROW(simulator.advance_to(2), hf::TrainingError);
  BOOST_TEST(simulator.diverged(0));
  simulator.reset(0, Numbers{1, 5, 0, 1});
  BOOST_TEST(!simulator.diverged(0));
}

BOOST_AUTO_TEST_CASE(a_simulator_names_a_volume_that_is_emptied) {
  hf::Simulator simulator(stored::model(), 0, Numbers{1, 5, 0, 1}, stored::model().typical_inputs());
  BOOST_CHECK_EXCEPTION(simulator.fire(0, 1), hf::DataError, says("'V' has reached 0"));
  BOOST_CHECK_EXCEPTION(hf::Simulator(simulator).advance_to(1), hf::DataError, says("'V' has reached 0"));
}

BOOST_AUTO_TEST_CASE(a_copied_or_restored_simulator_goes_on_exactly_as_the_original) {
  // The second model is so stiff that its members change to implicit steps on the way.
  for (const char* rate : {"\"qP * X - D * P\"", "\"1e4 * (0.01 * X - P)\""}) {
    const hf::Model model = hf::Model::from_json(edited("\"qP * X - D * P\"", rate));
    const auto go_on = [](hf::Simulator& simulator) {
      Numbers states(8);
      simulator.fire(1, 0.05);
      simulator.advance_to(7);
      for (const int member : {0, 1})
        simulator.member_states(member, std::span(states).subspan(4 * member, 4));
      return states;
    };
    hf::Simulator original(model, 0, Numbers{1, 5, 1e-9, 1}, model.typical_inputs());
    hf::Simulator other(model, 9, model.typical_states(), model.typical_inputs());
    original.set_inputs(Numbers{30, 0, 0.01}, Numbers{0.5, 0, 0.001});
    original.advance_to(2.5);
    hf::Simulator copy = original;
    hf::Simulator::Snapshot snapshot;
    original.save(snapshot);

    const Numbers expected = go_on(original);
    BOOST_TEST(go_on(copy) == expected);
    for (hf::Simulator* simulator : {&original, &other}) {
      simulator->restore(snapshot);
      BOOST_TEST(simulator->time() == 2.5);
      BOOST_TEST(go_on(*simulator) == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_snapshot_keeps_dropped_members_and_belongs_to_its_model) {
  const hf::Model& model = stored::model();
  hf::Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
  simulator.set_member_states(1, Numbers{1, 5, 1e6, 1});
  simulator.advance_to(1);
  hf::Simulator::Snapshot snapshot;
  simulator.save(snapshot);
  simulator.set_member_states(1, model.typical_states());
  BOOST_TEST(!simulator.diverged(1));
  simulator.restore(snapshot);
  BOOST_TEST((!simulator.diverged(0) && simulator.diverged(1)));

  std::vector<hf::Member> members = model.members();
  members[0].parameters[0] *= 1.01;
  hf::Simulator other(model.with_members(members, stored::runs(), example::plugins()), 0,
                      model.typical_states(), model.typical_inputs());
  BOOST_CHECK_EXCEPTION(other.restore(snapshot), hf::Error, says("of this model"));
  BOOST_CHECK_THROW(simulator.restore({}), hf::Error);
}

BOOST_AUTO_TEST_CASE(a_simulator_knows_its_variables_by_name) {
  using Kind = hf::Simulator::Kind;
  auto simulator = hf::Simulator::by_name(stored::model(), 0, {{"X", 0.74}, {"S", 5}, {"P", 0}},
                                          {{"T", 33}, {"fed", 0}, {"der(fed)", 0.02}});
  BOOST_TEST(simulator.value("OD") == near(2, 1e-14));
  simulator.fire(simulator.index(Kind::event, "bolus"), 1);
  BOOST_TEST(simulator.value("V") == 2);
  BOOST_TEST(simulator.value("D") == near(0.01, 1e-14));
  BOOST_TEST(simulator.value("T") == 33);
  Numbers rates(2);
  simulator.rates(rates);
  BOOST_TEST(simulator.value("qP") == rates[simulator.index(Kind::rate, "qP")]);
  BOOST_CHECK_EXCEPTION(simulator.value("od"), hf::DataError, says("Did you mean 'OD'"));
  BOOST_CHECK_EXCEPTION(simulator.index(Kind::input, "feed"), hf::DataError, says("Did you mean 'fed'"));
}

BOOST_AUTO_TEST_CASE(a_sample_draws_a_simulator_towards_it_and_a_snapshot_forgets_it) {
  const hf::Model& model = stored::model();
  hf::Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
  simulator.advance_to(4);
  hf::Simulator::Snapshot before;
  simulator.save(before);
  const std::size_t outputs = model.outputs().size();
  Numbers expected(outputs), low(outputs), high(outputs), found(outputs), samples(outputs, NAN);
  simulator.outputs(expected);
  simulator.bands(low, high);
  samples[0] = high[0];
  simulator.observe(samples);
  simulator.outputs(found);
  BOOST_TEST((expected[0] < found[0] && found[0] < high[0] && !simulator.was_outlier(0)));

  simulator.restore(before);
  samples[0] = 100 * high[0];
  simulator.observe(samples);
  simulator.outputs(found);
  BOOST_TEST(found[0] == near(expected[0], 1e-3));
  BOOST_TEST((simulator.was_outlier(0) && !simulator.unusual()));
  BOOST_CHECK_THROW(simulator.observe(Numbers(outputs + 1)), hf::Error);
}

BOOST_AUTO_TEST_CASE(evaluating_and_simulating_allocate_nothing) {
  for (const char* integrator : {"\"automatic\"", "\"implicit\""}) {
    const long at_first = allocations();
    const hf::Model model = hf::Model::from_json(edited("\"automatic\"", integrator));
    const Numbers &start = model.typical_states(), &inputs = model.typical_inputs();
    Numbers states = start, results(4), jacobian(16), rates(2), slopes(3, 1e-3);
    Numbers samples(model.outputs().size()), high = samples;
    hf::Evaluator evaluator(model);
    hf::Simulator simulator(model, 0, start, inputs);
    hf::Simulator::Snapshot snapshot;
    simulator.save(snapshot);
    const long before = allocations();
    BOOST_TEST_REQUIRE(before > at_first);  // the counter works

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
    simulator.update_inputs(inputs);
    simulator.value("mu");
    simulator.bands(samples, high);
    simulator.observe(samples);
    simulator.advance_to(4);
    simulator.state_errors(results);
    simulator.save(snapshot);
    simulator.set_member_states(1, start);
    simulator.restore(snapshot);
    simulator.reset(0, start);
    const long made = allocations() - before;
    BOOST_TEST(made == 0);
  }
}

BOOST_AUTO_TEST_CASE(threads_share_a_model) {
  const hf::Run run = stored::runs()[0];
  const auto work = [&] {
    stored::Columns table = stored::replay(run);
    table["predicted"] = stored::model().predict({run}, example::plugins()).columns[0].values;
    return table;
  };
  const stored::Columns alone = work();
  std::vector<std::future<stored::Columns>> results;
  for (int thread = 0; thread < 8; ++thread) results.push_back(std::async(std::launch::async, work));
  for (auto& result : results) BOOST_CHECK(result.get() == alone);
}
