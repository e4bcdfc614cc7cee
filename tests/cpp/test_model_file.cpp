#include "support.hpp"

TEST_CASE("a file of format version 1 gives its stored predictions") {
  const std::vector<hf::Run> runs = stored::runs(), expected = stored::runs("predictions.csv");
  REQUIRE(runs.size() == 2);
  for (std::size_t run = 0; run < runs.size(); ++run)
    for (const hf::Column& column : stored::model().predict({runs[run]}, example::plugins()).columns)
      for (std::size_t row = 0; row < column.values.size(); ++row)
        CHECK(column.values[row] == near(expected[run].columns.at(column.name)[row], 1e-5));
}

TEST_CASE("writing and reading a model loses nothing") {
  const hf::Model copy = hf::Model::from_json(stored::model().to_json());
  CHECK(copy.members()[1].weights == stored::model().members()[1].weights);
  CHECK(copy.to_json() == stored::model().to_json());
}

TEST_CASE("a file that cannot be used is refused with the reason") {
  const auto refused = [](const std::string& text, const char* reason) {
    CHECK_THROWS_WITH_AS(hf::Model::from_json(text), doctest::Contains(reason), hf::ModelError);
  };
  refused(edited("\"version\": 1", "\"version\": 2"), "Upgrade hybridfit");
  refused(edited("\"version\": 1", "\"version\": \"1\""), "version");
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
  CHECK_THROWS_WITH_AS(hf::Model::load("absent.json"), doctest::Contains("absent.json"), hf::ModelError);
  CHECK_THROWS_AS(hf::Model::load(stored::kFolder), hf::ModelError);
}
