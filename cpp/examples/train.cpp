// Trains a fed-batch model on simulated runs and writes its model file: train MODEL
#include <fstream>
#include <hybridfit/hybridfit.hpp>
#include <iostream>

namespace hf = hybridfit;

/// The balances that the engineer knows. The rates mu and qP are left open.
hf::Process balances() {
  hf::Process process;
  process.inputs = {{"F", "Const"}, {"T", "Const"}, {"V", "Linear"}};
  process.parameters = {{.name = "Y", .start = 0.6, .min = 0.1, .max = 1.0}};
  process.terms = {{"D", "F / V"}};
  process.states = {
      {"X", "mu * X - D * X"}, {"Glc", "-mu / Y * X + D * (300 - Glc)"}, {"P", "qP * X - D * P"}};
  return process;
}

/// Stands in for the laboratory: the same balances with known rates and a yield of 0.45.
hf::Run experiment(int number) {
  hf::Process truth = balances();
  truth.parameters[0].start = 0.45;
  truth.terms.push_back({"mu", "0.27 * Glc / (3 + Glc) * exp(-((T - 36) / 9)^2) / (1 + P / 2.5)"});
  truth.terms.push_back({"qP", "0.012 * Glc / (3 + Glc) * exp(-((T - 30) / 7)^2)"});

  hf::Run run{.name = "B" + std::to_string(number), .times = {}, .columns = {}};
  double volume = 1;
  for (int hour = 0; hour <= 24; ++hour) {
    const double flow = hour < 8 ? 0 : 0.004 + 0.002 * (number % 5);
    run.times.push_back(hour);
    run.columns["F"].push_back(flow);
    run.columns["T"].push_back(29 + number);
    run.columns["V"].push_back(volume);
    volume += flow;
    run.columns["X"].push_back(0.8);  // of the states, a simulation reads only the first row
    run.columns["Glc"].push_back(12 + 3 * (number % 3));
    run.columns["P"].push_back(0);
  }
  for (const hf::Column& column : hf::simulate(truth, {run}, {}, hf::standard_plugins()).columns)
    if (run.columns.contains(column.name)) run.columns[column.name] = column.values;
  return run;
}

int main(int argc, char** argv) try {
  if (argc != 2) throw hf::Error("Usage: train MODEL");
  std::vector<hf::Run> runs;
  for (int number = 0; number < 8; ++number) runs.push_back(experiment(number));

  hf::Process process = balances();
  process.network = {.inputs = {"Glc / (Glc + 5)", "P", "T"}, .outputs = {"mu", "qP"}, .hidden_units = 4};
  hf::Settings settings;
  settings.boots = 3;
  settings.starts = 2;
  const hf::Model model = hf::Trainer(process, runs, settings, hf::standard_plugins()).train();

  if (!(std::ofstream(argv[1]) << model.to_json() << std::flush)) throw hf::Error("Cannot write the model.");
  for (const hf::Estimate& estimate : model.parameters())
    std::cout << estimate.name << " = " << estimate.value << '\n';
} catch (const hf::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
