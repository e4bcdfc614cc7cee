// Every failure is an exception whose message says what to change. The core never aborts its host.
#pragma once

#include <stdexcept>

namespace hybridfit {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A setting or an equation is wrong.
struct StudyError : Error {
  using Error::Error;
};

/// The data does not fit the study.
struct DataError : Error {
  using Error::Error;
};

/// A plugin is missing or gave an unusable answer.
struct PluginError : Error {
  using Error::Error;
};

/// A model file is damaged or too new.
struct ModelError : Error {
  using Error::Error;
};

/// No start or simulation gave a finite result.
struct TrainingError : Error {
  using Error::Error;
};

/// The request is past one of the limits in limits.hpp.
struct LimitError : Error {
  using Error::Error;
};

}  // namespace hybridfit
