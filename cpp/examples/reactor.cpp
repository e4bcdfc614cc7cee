// A fed-batch reactor whose feed controller holds the glucose at a set point: reactor MODEL
// It takes the model of `train` or of `hybridfit demo`, and prints a CSV table.
#include <algorithm>
#include <array>
#include <hybridfit/hybridfit.hpp>
#include <iostream>

namespace hf = hybridfit;

/// Proportional and integral control of a pump that cannot run backward.
class FeedController {
 public:
  double flow(double glucose, double interval) {
    const double error = kSetPoint - glucose;
    integral_ = std::clamp(integral_ + kGain * error * interval / kResetTime, 0.0, kLargestFlow);
    return std::clamp(kGain * error + integral_, 0.0, kLargestFlow);
  }

 private:
  static constexpr double kSetPoint = 5;        // g/L
  static constexpr double kGain = 0.01;         // L/h for each g/L
  static constexpr double kResetTime = 1;       // h
  static constexpr double kLargestFlow = 0.05;  // L/h
  double integral_ = 0;
};

int main(int argc, char** argv) try {
  if (argc != 2) throw hf::Error("Usage: reactor MODEL");
  const hf::Model model = hf::Model::load(argv[1]);
  using Names = std::vector<std::string>;
  if (model.states() != Names{"X", "Glc", "P"} || model.inputs() != Names{"F", "T", "V"})
    throw hf::Error("This reactor needs the states X, Glc and P, and the inputs F, T and V.");

  constexpr double interval = 0.1, temperature = 33;
  std::array states{0.8, 15.0, 0.0};
  double volume = 1;
  hf::Simulator reactor(model, 0, states, std::array{0.0, temperature, volume});
  FeedController controller;

  std::cout << "time,F,V,X,Glc,P,in_domain\n";
  for (int step = 0; step <= 240; ++step) {
    reactor.states(states);
    const auto [cells, glucose, protein] = states;
    const double flow = controller.flow(glucose, interval);
    // The flow and the temperature are held over the step, while the volume rises with the flow.
    reactor.set_inputs(std::array{flow, temperature, volume}, std::array{0.0, 0.0, flow});
    if (step % 10 == 0)
      std::cout << reactor.time() << ',' << flow << ',' << volume << ',' << cells << ',' << glucose << ','
                << protein << ',' << reactor.in_domain() << '\n';
    reactor.advance_to((step + 1) * interval);
    volume += flow * interval;
  }
} catch (const hf::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
