#pragma once

#include "hybridfit/plugins.hpp"

namespace hybridfit {

/// What a study with default settings needs, under the names of Python's standard plugins:
/// - the interpolators Const, Linear, Step and Sum;
/// - the scalers ZScore and None;
/// - the activations Tanh, Lin, Sigm, ReLU and SoftPlus;
/// - k-means, with the defaults of the [clustering] table.
///
/// A host may add its own to the result.
Plugins standard_plugins();

}  // namespace hybridfit
