// Prints the microseconds that a controller's step takes, in a run of 240 steps: step MODEL
#include <algorithm>
#include <chrono>
#include <hybridfit/hybridfit.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const hybridfit::Model model = hybridfit::Model::load(argv[1]);
  std::vector<double> states(model.states().size()), runs(51);
  for (double& microseconds : runs) {
    hybridfit::Simulator simulator(model, 0, model.typical_states(), model.typical_inputs());
    const auto start = std::chrono::steady_clock::now();
    for (int step = 1; step <= 240; ++step) {
      simulator.set_inputs(model.typical_inputs());
      simulator.advance_to(0.1 * step);
      simulator.states(states);
    }
    microseconds =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / 240;
  }
  std::ranges::sort(runs);
  std::cout << runs[runs.size() / 2] << '\n';
}
