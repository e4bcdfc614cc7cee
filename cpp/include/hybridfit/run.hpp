#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace hybridfit {

/// Under each column that groups runs, such as "clone", the label of one group.
using Labels = std::map<std::string, std::string>;

/// One experiment as a table. NaN is a missing value.
struct Run {
  std::string name;
  std::vector<double> times;  ///< ascending; several rows may share a time
  std::map<std::string, std::vector<double>> columns;
  bool test = false;  ///< never used to train, validate, scale or select
  /// Where a row came from, for messages. It is only called on the caller's thread.
  std::function<std::string(std::size_t row)> describe_row{};
  /// For columns with cells such as `<0.3`: -1 where the truth lies below the cell's number, 1 above, else 0.
  std::map<std::string, std::vector<signed char>> censored{};
  Labels groups{};
};

}  // namespace hybridfit
