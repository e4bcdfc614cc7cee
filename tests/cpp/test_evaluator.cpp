#include <random>

#include "support.hpp"

BOOST_AUTO_TEST_CASE(a_model_names_its_arrays) {
  const hf::Model& model = stored::model();
  BOOST_TEST(model.states() == (Names{"X", "S", "P", "V"}));
  BOOST_TEST(model.inputs() == (Names{"T", "fed", "der(fed)"}));
  BOOST_TEST(model.outputs() == (Names{"X", "S", "P", "OD"}));
  BOOST_TEST(model.rates() == (Names{"mu", "qP"}));
  BOOST_TEST(model.events() == (Names{"sample", "bolus"}));
  BOOST_TEST(model.members().size() == 2);
  BOOST_TEST(model.has_domain());
}

BOOST_AUTO_TEST_CASE(derivatives_and_outputs_are_the_studys_equations) {
  const double cells = 2, sugar = 6, product = 0.2, volume = 1.1, flow = 0.01, dilution = flow / volume;
  const Numbers states{cells, sugar, product, volume}, inputs{33, 0.02, flow};
  for (std::size_t member = 0; member < 2; ++member) {
    hf::Evaluator evaluator(stored::model(), member);
    Numbers rates(2), slopes(4), outputs(4);
    evaluator.rates(0, states, inputs, rates);
    evaluator.derivatives(0, states, inputs, slopes);
    evaluator.outputs(0, states, inputs, outputs);
    const double yield = stored::model().members()[member].parameters[0];
    BOOST_TEST(slopes[0] == near((rates[0] - dilution) * cells, 1e-13));
    BOOST_TEST(slopes[1] == near(-rates[0] / yield * cells + dilution * (100 - sugar), 1e-13));
    BOOST_TEST(slopes[2] == near(rates[1] * cells - dilution * product, 1e-13));
    BOOST_TEST(slopes[3] == flow);
    BOOST_TEST(outputs[3] == near(cells / 0.37, 1e-13));
    BOOST_TEST(evaluator.in_domain(0, states, inputs));
    BOOST_TEST(!evaluator.in_domain(0, states, Numbers{70, 0.02, flow}));
  }
}

BOOST_AUTO_TEST_CASE(the_jacobian_matches_central_differences) {
  hf::Evaluator evaluator(stored::model());
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 50; ++trial) {
    const Numbers states{between(0.5, 8), between(0.5, 12), between(0, 1), between(0.8, 1.5)};
    const Numbers inputs{between(28, 38), 0, between(0, 0.02)};
    Numbers jacobian(16), above(4), below(4);
    evaluator.jacobian(0, states, inputs, jacobian);
    for (int j = 0; j < 4; ++j) {
      constexpr double shift = 1e-5;
      Numbers moved = states;
      moved[j] = states[j] + shift;
      evaluator.derivatives(0, moved, inputs, above);
      moved[j] = states[j] - shift;
      evaluator.derivatives(0, moved, inputs, below);
      for (int i = 0; i < 4; ++i)
        BOOST_TEST(jacobian[i * 4 + j] == near((above[i] - below[i]) / (2 * shift), 1e-7));
    }
  }
}

BOOST_AUTO_TEST_CASE(an_evaluator_agrees_with_the_solvers_lanes_also_where_consumption_fades) {
  hf::Evaluator first(stored::model(), 0), second(stored::model(), 1);
  for (const double sugar : {5.0, 0.3, 0.1, 0.01, 1e-4, 0.0}) {
    const Numbers states{4, sugar, 0.2, 1.1}, inputs{33, 0, 0};
    Numbers one(2), other(2), mean(2);
    first.rates(0, states, inputs, one);
    second.rates(0, states, inputs, other);
    hf::Simulator(stored::model(), 0, states, inputs).rates(mean);
    for (int i = 0; i < 2; ++i) BOOST_TEST(mean[i] == near((one[i] + other[i]) / 2, 1e-13));
  }
}

BOOST_AUTO_TEST_CASE(a_bolus_conserves_mass) {
  Numbers states{3, 2, 0.5, 1};
  hf::Evaluator(stored::model()).fire(1, 0.1, 0, states, stored::model().typical_inputs());
  const Numbers expected{3 / 1.1, (2 + 100 * 0.1) / 1.1, 0.5 / 1.1, 1.1};
  for (int i = 0; i < 4; ++i) BOOST_TEST(states[i] == near(expected[i], 1e-14));
}

BOOST_AUTO_TEST_CASE(an_evaluator_refuses_wrong_lengths_and_indices) {
  const hf::Model& model = stored::model();
  BOOST_CHECK_EXCEPTION(hf::Evaluator(model, 2), hf::Error, says("no member 2"));
  hf::Evaluator evaluator(model);
  Numbers three(3, 1), four(4, 1);
  BOOST_CHECK_EXCEPTION(evaluator.derivatives(0, three, three, four), hf::Error, says("states"));
  BOOST_CHECK_EXCEPTION(evaluator.derivatives(0, four, four, four), hf::Error, says("inputs"));
  BOOST_CHECK_THROW(evaluator.derivatives(0, four, three, three), hf::Error);
  BOOST_CHECK_THROW(evaluator.jacobian(0, four, three, four), hf::Error);
  BOOST_CHECK_THROW(evaluator.outputs(0, four, three, three), hf::Error);
  BOOST_CHECK_THROW(evaluator.rates(0, four, three, three), hf::Error);
  BOOST_CHECK_THROW(evaluator.fire(2, 1, 0, four, three), hf::Error);
  BOOST_CHECK_THROW(evaluator.fire(0, 1, 0, three, three), hf::Error);
}

BOOST_AUTO_TEST_CASE(an_evaluator_keeps_its_model_alive) {
  hf::Evaluator first(hf::Model::load(stored::kFolder / "model.json"));
  hf::Evaluator moved = std::move(first);
  Numbers slopes(4);
  moved.derivatives(0, Numbers{1, 1, 1, 1}, Numbers{33, 0, 0.25}, slopes);
  BOOST_TEST(slopes[3] == 0.25);
}
