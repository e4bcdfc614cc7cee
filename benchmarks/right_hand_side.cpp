// Prints the nanoseconds that one right-hand side of one member takes: right_hand_side MODEL
#include <algorithm>
#include <chrono>
#include <hybridfit/hybridfit.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const hybridfit::Model model = hybridfit::Model::load(argv[1]);
  hybridfit::Evaluator evaluator(model);
  const std::vector<double>& inputs = model.typical_inputs();
  std::vector<double> states = model.typical_states(), slopes(states.size());

  constexpr int calls = 5'000;
  std::vector<double> batches(201);
  for (double& nanoseconds : batches) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      evaluator.derivatives(0, states, inputs, slopes);
      // Each call waits for the last, as in a solver.
      for (std::size_t i = 0; i < states.size(); ++i) states[i] += 1e-9 * slopes[i];
    }
    nanoseconds =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  std::ranges::sort(batches);
  std::cout << batches[batches.size() / 2] << '\n';
}
