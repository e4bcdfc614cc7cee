#include "support/messages.hpp"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <numeric>
#include <utility>

#include "hybridfit/errors.hpp"

namespace hybridfit {
namespace {

std::size_t edit_distance(const std::string& a, const std::string& b) {
  const auto folded = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (folded(letter) != folded(b[j]));
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string roughly(double value) {
  return value >= 99.5 && value < 1e9 ? text(static_cast<long>(value + 0.5))
                                      : text(std::setprecision(2), value);
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 6;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) list += text(i ? ", '" : "'", names[i], "'");
  return names.size() > most ? text(list, " and ", names.size() - most, " more") : list;
}

std::string suggestion(const std::string& name, const std::vector<std::string>& known) {
  if (name.size() > 100) return "";
  const std::string* nearest = nullptr;
  std::size_t least = std::min(name.size(), name.size() / 3 + 2);
  for (const std::string& option : known) {
    const std::size_t distance = edit_distance(name, option);
    if (distance < least) least = distance, nearest = &option;
  }
  return nearest ? text(" Did you mean '", *nearest, "'?") : "";
}

void check_limit(double count, long limit, const std::string& what) {
  if (!(count <= static_cast<double>(limit)))
    throw LimitError(
        text("Too many ", what, ": ", std::setprecision(12), count, ", and the limit is ", limit, "."));
}

}  // namespace hybridfit
