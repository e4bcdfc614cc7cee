#include "support.hpp"

BOOST_AUTO_TEST_CASE(a_file_of_format_version_1_gives_its_stored_predictions) {
  const std::vector<hf::Run> runs = stored::runs(), expected = stored::runs("predictions.csv");
  BOOST_TEST_REQUIRE(runs.size() == 2);
  for (std::size_t run = 0; run < runs.size(); ++run)
    for (const hf::Column& column : stored::model().predict({runs[run]}, example::plugins()).columns)
      for (std::size_t row = 0; row < column.values.size(); ++row)
        BOOST_TEST(column.values[row] == near(expected[run].columns.at(column.name)[row], 1e-5));
}

BOOST_AUTO_TEST_CASE(writing_and_reading_a_model_loses_nothing) {
  const hf::Model copy = hf::Model::from_json(stored::model().to_json());
  BOOST_TEST(copy.members()[1].weights == stored::model().members()[1].weights);
  BOOST_TEST(copy.to_json() == stored::model().to_json());
}

BOOST_AUTO_TEST_CASE(a_file_that_cannot_be_used_is_refused_with_the_reason) {
  const auto refused = [](const std::string& text, const char* reason) {
    BOOST_CHECK_EXCEPTION(hf::Model::from_json(text), hf::ModelError, says(reason));
  };
  refused(edited("\"version\": 2", "\"version\": 3"), "Upgrade hybridfit");
  refused(edited("\"version\": 2", "\"version\": \"2\""), "version");
  refused("{}", "not a hybridfit model");
  refused("", "not valid JSON");
  refused(stored::model().to_json().substr(0, 2000), "not valid JSON");
  refused(std::string(100'000, '['), "nested too deeply");
  refused(edited("\"weights\": [", "\"weights\": [1,"), "weights");
  refused(edited("\"weights\"", "\"wights\""), "weights");
  refused(edited("\"centre\": [", "\"centre\": [1,"), "centre");
  refused(edited("\"hidden_units\": 3", "\"hidden_units\": 4"), "damaged");
  refused(edited("\"hidden_units\": 3", "\"hidden_units\": 2000000000"), "limit");
  refused(edited("mu * X", "mu * Z"), "'Z' is not defined");
  BOOST_CHECK_EXCEPTION(hf::Model::load("absent.json"), hf::ModelError, says("absent.json"));
  BOOST_CHECK_THROW(hf::Model::load(stored::kFolder), hf::ModelError);
}
