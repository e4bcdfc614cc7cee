// Prints what a Simulator gives for the stored runs, as a CSV table.
#include <iostream>

#include "stored.hpp"

int main() {
  std::cout.precision(17);
  std::cout << "run,time,name,value\n";
  for (const hybridfit::Run& run : stored::runs())
    for (const auto& [name, values] : stored::replay(run))
      for (std::size_t row = 0; row < values.size(); ++row)
        std::cout << run.name << ',' << run.times[row] << ',' << name << ',' << values[row] << '\n';
}
