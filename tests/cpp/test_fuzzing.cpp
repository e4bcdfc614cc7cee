// Whatever the text, the answer is a result or one of the core's errors. The sanitizers watch the rest.
#include <random>

#include "support.hpp"

namespace {

std::string one_of(std::mt19937& random, const Names& choices) { return choices[random() % choices.size()]; }

/// The file has a value on each line: this changes one, or drops, repeats or garbles its line.
void damage(std::mt19937& random, Names& lines) {
  const auto line = lines.begin() + random() % lines.size();
  const std::size_t colon = line->find(": ");
  switch (random() % 6) {
    case 0: lines.erase(line); break;
    case 1: lines.insert(line, std::string(*line)); break;
    case 2: (*line)[random() % line->size()] = static_cast<char>(random()); break;
    default:
      *line =
          (colon == std::string::npos ? "" : line->substr(0, colon + 1)) +
          one_of(random, {"0",      "-1",     "1",          "2",          "7",         "1e308",
                          "-1e308", "1e-320", "2147483647", "null",       "true",      "18446744073709551615",
                          "[]",     "{}",     "\"\"",       "\"X\"",      "\"x\"",     "\"mu\"",
                          "\"T\"",  "\"t\"",  "\"D\"",      "\"der(T)\"", "\"1 / 0\"", "\"bolus\""}) +
          (line->ends_with(',') ? "," : "");
  }
}

void use(const hf::Model& model) {
  Numbers states = model.typical_states(), outputs(model.outputs().size()), rates(model.rates().size());
  Numbers jacobian(states.size() * states.size());
  const Numbers& inputs = model.typical_inputs();
  hf::Evaluator evaluator(model, model.members().size() - 1);
  evaluator.jacobian(0, states, inputs, jacobian);
  evaluator.outputs(0, states, inputs, outputs);
  evaluator.rates(0, states, inputs, rates);
  evaluator.in_domain(0, states, inputs);
  for (std::size_t event = 0; event < model.events().size(); ++event)
    evaluator.fire(event, 0.1, 0, states, inputs);

  hf::Run start = stored::runs()[0];
  start.times.resize(1);
  for (auto& [name, values] : start.columns) values.resize(1);
  hf::Plugins plugins = example::plugins();
  plugins.interpolators["Linear"] = plugins.interpolators["Eased"];  // which takes a single row
  model.predict({start}, plugins);
}

std::string random_expression(std::mt19937& random, int depth) {
  const auto part = [&] { return random_expression(random, depth - 1); };
  std::string text;
  switch (depth == 0 ? 0 : random() % 6) {
    case 0: return one_of(random, {"y", "t", "u", "der(u)", "0", "1", "2", ".5", "1e308", "1e-320"});
    case 1: text = one_of(random, {"exp", "log", "sqrt", "abs", "sin", "tanh", "softplus", "-"}) + "("; break;
    case 2: text = one_of(random, {"min(", "max("}), text += part() + ","; break;
    case 3: text = "where(" + part(), text += "<" + part(), text += "," + part() + ","; break;
    default: text = "(" + part(), text += one_of(random, {"+", "-", "*", "/", "^", "**"});
  }
  return text + part() + ")";
}

hf::Prediction simulate_rate(const std::string& rate) {
  hf::Process process;
  process.inputs = {{"u", "Eased"}};
  process.states = {{"y", rate}};
  const hf::Run run{.name = "A", .times = {0}, .columns = {{"y", {1}}, {"u", {2}}}};
  return hf::simulate(process, {run}, {}, example::plugins());
}

}  // namespace

BOOST_AUTO_TEST_CASE(fuzzing_the_model_file) {
  Names whole;
  std::istringstream file(stored::model().to_json());
  for (std::string line; std::getline(file, line);) whole.push_back(line);
  std::mt19937 random(2);
  int loaded = 0, refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Names lines = whole;
    for (int count = 1 + trial % 2; count > 0; --count) damage(random, lines);
    std::string text;
    for (const std::string& line : lines) text += line;
    try {
      const hf::Model model = hf::Model::from_json(text);
      ++loaded;
      use(model);
    } catch (const hf::Error&) {
      ++refused;
    }
  }
  BOOST_TEST(loaded > 50);
  BOOST_TEST(refused > 50);
}

BOOST_AUTO_TEST_CASE(fuzzing_the_expression_parser) {
  std::mt19937 random(3);
  int accepted = 0, refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string text = random_expression(random, 4);
    for (int count = trial % 3; count > 0; --count) {
      const std::size_t at = random() % (text.size() + 1), length = random() % 3;
      text.replace(at, length,
                   one_of(random, {"", "(", ")", ",", "e", ".", "<=", "der(", "\xff", {'\0'}, "\n"}));
    }
    BOOST_TEST_INFO_SCOPE(text);
    try {
      simulate_rate(text);
      ++accepted;
    } catch (const hf::Error&) {
      ++refused;
    }
  }
  BOOST_TEST(accepted > 100);
  BOOST_TEST(refused > 100);
}

BOOST_AUTO_TEST_CASE(huge_expressions_are_refused_before_they_exhaust_the_stack) {
  for (const std::string piece : {"(", "-", "y^", "exp("}) {
    std::string text;
    for (int i = 0; i < 4000; ++i) text += piece;
    BOOST_CHECK_THROW(simulate_rate(text + "y"), hf::LimitError);
  }
  BOOST_CHECK_THROW(simulate_rate(std::string(hf::limits::expression_length + 1, '1')), hf::LimitError);
}
