#include "support/products.hpp"

#include <algorithm>
#include <type_traits>

namespace hybridfit {
namespace {

// Tiles are written on Eigen's packets, which map one to one onto registers.
using Packet = Eigen::internal::packet_traits<double>::type;
using Eigen::internal::pload;
using Eigen::internal::pmadd;
using Eigen::internal::pmul;
using Eigen::internal::pset1;
using Eigen::internal::pstore;
constexpr int kPacket = Eigen::internal::packet_traits<double>::size;
constexpr int kParts = kLanes / kPacket;
constexpr bool kManyRegisters = kPacket == 8;  // 32 with AVX-512, otherwise 16

/// Calls `work` with `size`, which is at most `Most`, as a compile-time constant.
template <int Most, class Work>
void with_constant(int size, const Work& work) {
  if constexpr (Most > 1) {
    if (size < Most) return with_constant<Most - 1>(size, work);
  }
  work(std::integral_constant<int, Most>{});
}

/// Covers [0, total) with tiles of at most `Most`, avoiding a thin last one.
template <int Most, class Work>
void for_tiles(int total, const Work& work) {
  for (int at = 0; at < total;) {
    const int left = total - at;
    const int size = left <= Most ? left : left < 2 * Most ? (left + 1) / 2 : Most;
    with_constant<Most>(size, [&](auto constant) { work(at, constant); });
    at += size;
  }
}

constexpr int kMixRows = std::max(1, 12 / kParts);

/// out[r * stride] = slopes[r] * (bias[r] + sum over k of weights(r, k) * in[k * stride]), for `Rows` rows.
template <int Rows>
void mix(Strided<const double> weights, const double* bias, int inner, const Lanes* in, Lanes* out,
         int stride, const Lanes* slopes) {
  Packet sum[Rows][kParts];
  for (int r = 0; r < Rows; ++r)
    for (int p = 0; p < kParts; ++p) sum[r][p] = pset1<Packet>(bias ? bias[r] : 0.0);
  for (int k = 0; k < inner; ++k) {
    const double* value = in[k * stride].data();
    for (int r = 0; r < Rows; ++r) {
      const Packet weight = pset1<Packet>(weights(r, k));
      for (int p = 0; p < kParts; ++p)
        sum[r][p] = pmadd(weight, pload<Packet>(value + p * kPacket), sum[r][p]);
    }
  }
  if (slopes)
    for (int r = 0; r < Rows; ++r)
      for (int p = 0; p < kParts; ++p)
        sum[r][p] = pmul(sum[r][p], pload<Packet>(slopes[r].data() + p * kPacket));
  for (int r = 0; r < Rows; ++r)
    for (int p = 0; p < kParts; ++p) pstore(out[r * stride].data() + p * kPacket, sum[r][p]);
}

template <int Rows, int Columns>
void multiply_tile(int inner, Strided<const Lanes> a, Strided<const Lanes> b, Strided<Lanes> c,
                   Result result) {
  for (int at = 0; at < kLanes; at += kPacket) {
    Packet sum[Rows][Columns];
    for (int i = 0; i < Rows; ++i)
      for (int j = 0; j < Columns; ++j)
        sum[i][j] = result == Result::add ? pload<Packet>(c(i, j).data() + at) : pset1<Packet>(0.0);
    for (int k = 0; k < inner; ++k) {
      Packet left[Rows];
      for (int i = 0; i < Rows; ++i) left[i] = pload<Packet>(a(i, k).data() + at);
      for (int j = 0; j < Columns; ++j) {
        const Packet right = pload<Packet>(b(k, j).data() + at);
        for (int i = 0; i < Rows; ++i) sum[i][j] = pmadd(left[i], right, sum[i][j]);
      }
    }
    for (int i = 0; i < Rows; ++i)
      for (int j = 0; j < Columns; ++j) pstore(c(i, j).data() + at, sum[i][j]);
  }
}

}  // namespace

HYBRIDFIT_KERNEL void apply_layer(const double* weights, int inputs, int units, const Lanes* in, Lanes* out) {
  for_tiles<kMixRows>(units, [&](int at, auto rows) {
    mix<rows()>({weights + at, 1, units}, weights + inputs * units + at, inputs, in, out + at, 1, nullptr);
  });
}

HYBRIDFIT_KERNEL void apply_layer_transposed(const double* weights, int inputs, int units, int directions,
                                             const Lanes* deltas, Lanes* out, const Lanes* slopes) {
  for_tiles<kMixRows>(inputs, [&](int at, auto rows) {
    for (int d = 0; d < directions; ++d)
      mix<rows()>({weights + at * units, units, 1}, nullptr, units, deltas + d, out + at * directions + d,
                  directions, slopes ? slopes + at : nullptr);
  });
}

HYBRIDFIT_KERNEL void multiply(int rows, int columns, int inner, Strided<const Lanes> a,
                               Strided<const Lanes> b, Strided<Lanes> c, Result result) {
  for_tiles<kManyRegisters ? 4 : 3>(rows, [&](int i, auto height) {
    for_tiles<4>(columns, [&](int j, auto width) {
      multiply_tile<decltype(height)::value, width()>(inner, a.from(i, 0), b.from(0, j), c.from(i, j),
                                                      result);
    });
  });
}

}  // namespace hybridfit
