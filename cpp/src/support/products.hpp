// The two matrix products that nearly all arithmetic goes through. Their entries are whole lane vectors.
#pragma once

#include <cstddef>

#include "support/lanes.hpp"

namespace hybridfit {

template <class Entry>
struct Strided {
  Entry* data;
  std::ptrdiff_t row, column;  // the distance to the next row and to the next column

  Entry& operator()(int i, int j) const { return data[i * row + j * column]; }
  Strided from(int i, int j) const { return {&(*this)(i, j), row, column}; }
};

/// out[j] = weights(inputs, j) + sum over i of weights(i, j) * in[i]: a layer, its biases in the last row.
void apply_layer(const double* weights, int inputs, int units, const Lanes* in, Lanes* out);

/// out[i][d] = slopes[i] * sum over j of weights(i, j) * deltas[j][d]. Null slopes are 1.
void apply_layer_transposed(const double* weights, int inputs, int units, int directions, const Lanes* deltas,
                            Lanes* out, const Lanes* slopes);

enum class Result { overwrite, add };

/// c = a * b or c += a * b, a separate product in each lane.
void multiply(int rows, int columns, int inner, Strided<const Lanes> a, Strided<const Lanes> b,
              Strided<Lanes> c, Result result);

}  // namespace hybridfit
