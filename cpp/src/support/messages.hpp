// Pieces of the messages that users read.
#pragma once

#include <locale>
#include <sstream>
#include <string>
#include <vector>

namespace hybridfit {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(8);
  (stream << ... << parts);
  return stream.str();
}

/// Rounded to two digits.
std::string roughly(double value);

/// Quoted and separated by commas; a long list is cut short.
std::string listed(const std::vector<std::string>& names);

/// A sentence that offers the nearest known name, with a leading space, or nothing.
std::string suggestion(const std::string& name, const std::vector<std::string>& known);

/// Throws LimitError if `count` is above `limit`.
void check_limit(double count, long limit, const std::string& what);

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  for (const Named& item : items) names.push_back(item.name);
  return names;
}

/// -1 if no item has the name.
template <class Named>
int index_of(const std::vector<Named>& items, const std::string& name) {
  for (std::size_t i = 0; i < items.size(); ++i)
    if (items[i].name == name) return static_cast<int>(i);
  return -1;
}

}  // namespace hybridfit
