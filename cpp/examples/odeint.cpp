// A model inside the host's own solver, here Boost.Odeint: odeint MODEL END_TIME
// It starts from the typical states, holds the typical inputs, and prints each member's final states.
#include <boost/numeric/odeint/integrate/integrate_adaptive.hpp>
#include <boost/numeric/odeint/stepper/generation/generation_controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/generation/generation_runge_kutta_dopri5.hpp>
#include <hybridfit/hybridfit.hpp>
#include <iostream>

namespace hf = hybridfit;
namespace odeint = boost::numeric::odeint;

using States = std::vector<double>;

int main(int argc, char** argv) try {
  if (argc != 3) throw hf::Error("Usage: odeint MODEL END_TIME");
  const hf::Model model = hf::Model::load(argv[1]);
  const double end = std::stod(argv[2]);

  std::cout.precision(12);
  std::cout << "member";
  for (const std::string& name : model.states()) std::cout << ',' << name;
  for (std::size_t member = 0; member < model.members().size(); ++member) {
    hf::Evaluator evaluator(model, member);
    const auto system = [&](const States& states, States& slopes, double time) {
      evaluator.derivatives(time, states, model.typical_inputs(), slopes);
    };
    States states = model.typical_states();
    odeint::integrate_adaptive(odeint::make_controlled<odeint::runge_kutta_dopri5<States>>(1e-10, 1e-10),
                               system, states, 0.0, end, end / 100);
    std::cout << '\n' << member;
    for (const double value : states) std::cout << ',' << value;
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
