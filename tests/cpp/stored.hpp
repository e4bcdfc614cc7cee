// The stored model of format version 1: states X, S, P and V; inputs T, fed and der(fed); two events.
#pragma once

#include <cmath>
#include <fstream>
#include <hybridfit/hybridfit.hpp>
#include <sstream>

namespace stored {

using Columns = std::map<std::string, std::vector<double>>;

inline const std::filesystem::path kFolder = STORED_MODEL;

inline const hybridfit::Model& model() {
  static const hybridfit::Model loaded = hybridfit::Model::load(kFolder / "model.json");
  return loaded;
}

/// The runs of a CSV file whose first columns are the run and the time.
inline std::vector<hybridfit::Run> runs(const std::string& file = "runs.csv") {
  std::ifstream lines(kFolder / file);
  std::vector<std::string> header;
  std::vector<hybridfit::Run> result;
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells;
    std::istringstream row(line + ",");
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
    if (header.empty()) {
      header = cells;
      continue;
    }
    if (result.empty() || result.back().name != cells[0]) result.emplace_back().name = cells[0];
    result.back().times.push_back(std::stod(cells[1]));
    for (std::size_t c = 2; c < cells.size(); ++c) {
      const std::string& cell = cells[c];
      const double value = cell == "True" ? 1 : cell == "False" ? 0 : cell.empty() ? NAN : std::stod(cell);
      result.back().columns[header[c]].push_back(value);
    }
  }
  return result;
}

/// Drives a Simulator through a run, row by row, and gives the columns that a prediction would.
inline Columns replay(const hybridfit::Run& run) {
  const hybridfit::Model& source = model();
  const std::vector<double>&times = run.times, &fed = run.columns.at("fed");
  std::vector<double> start;
  for (const std::string& name : source.states()) start.push_back(run.columns.at(name)[0]);
  hybridfit::Simulator simulator(source, times[0], start, source.typical_inputs());

  Columns table;
  const auto record = [&](const std::vector<std::string>& names, auto read, std::size_t row) {
    std::vector<double> values(names.size());
    (simulator.*read)(values);
    for (std::size_t i = 0; i < names.size(); ++i) {
      table[names[i]].resize(times.size());
      table[names[i]][row] = values[i];
    }
  };
  for (std::size_t row = 0; row < times.size(); ++row) {
    simulator.advance_to(times[row]);
    const double flow =
        row + 1 < times.size() ? (fed[row + 1] - fed[row]) / (times[row + 1] - times[row]) : 0;
    simulator.set_inputs(std::array{run.columns.at("T")[row], fed[row], flow});
    record(source.states(), &hybridfit::Simulator::states, row);
    record(source.outputs(), &hybridfit::Simulator::outputs, row);
    record(source.rates(), &hybridfit::Simulator::rates, row);
    table["in_domain"].push_back(simulator.in_domain());
    for (std::size_t event = 0; event < source.events().size(); ++event)
      if (const double amount = run.columns.at(source.events()[event])[row]; !std::isnan(amount))
        simulator.fire(event, amount);
  }
  return table;
}

}  // namespace stored
