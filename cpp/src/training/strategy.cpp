#include "training/strategy.hpp"

#include <algorithm>

#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {

Strategy::Strategy(std::map<std::string, double> replaced) : replaced_(std::move(replaced)) {
  for (const auto& [name, value] : replaced_)
    if (!std::ranges::count(names_, name) || !(value >= 0))
      throw StudyError(text("training.strategy has no constant '", name, "' that can be ", value, ".",
                            suggestion(name, names_)));
}

double Strategy::constant(const char* name, double usual) {
  const auto found = replaced_.find(names_.emplace_back(name));
  return found == replaced_.end() ? usual : found->second;
}

}  // namespace hybridfit
