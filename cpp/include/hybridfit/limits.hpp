// Sizes past which a request is refused at once, before it takes memory. All are far above real use.
#pragma once

namespace hybridfit::limits {

inline constexpr long expression_length = 20'000;  // characters
inline constexpr long expression_nesting = 100;    // brackets, calls, signs and powers
inline constexpr long operations = 500'000;        // of all equations and their derivatives
inline constexpr long states = 200;
inline constexpr long names = 5'000;  // of one kind: inputs, constants, terms, outputs or events
inline constexpr long hidden_layers = 20;
inline constexpr long weights = 10'000;         // with the parameters
inline constexpr long steps = 5'000'000;        // of one run, beyond one for each row
inline constexpr long starts = 100'000;         // boots times starts
inline constexpr long iterations = 10'000'000;  // steps times iterations
inline constexpr long best_models = 1'000;
inline constexpr long kept_weights = 200'000'000;  // over all kept models
inline constexpr long members = 10'000;
inline constexpr long crossed_groups = 200;  // that share runs, under different columns
inline constexpr long threads = 1'024;

}  // namespace hybridfit::limits
