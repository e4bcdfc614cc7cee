/* Times the exported batch of the microbial example against the same equations written by hand.
 * test_batch.py writes plant.h and numbers.h. It prints the nanoseconds for a cell: exported, then by hand.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "numbers.h"
#include "plant.h"

/* With -ffast-math, glibc vectorises both. Which is quicker depends on the machine. */
#ifdef TANH_BY_EXP
#define TANH(x) (1 - 2 / (exp(2 * (x)) + 1))
#else
#define TANH(x) tanh(x)
#endif

static inline double fade(double state, double push, double range) {
  const double depth = fmin(fmax(1 - state / range, 0), 1);
  return push < 0 ? 1 - depth * depth : 1;
}

__attribute__((noinline)) static void by_hand(int member, size_t cells, double t, const double* states,
                                              const double* inputs, double* slopes) {
  const double* outer = WEIGHTS + 4 * UNITS;
#pragma omp simd
  for (size_t c = 0; c < cells; ++c) {
    const double X = states[c], Glc = states[cells + c], P = states[2 * cells + c];
    const double D = inputs[c] / inputs[2 * cells + c], T = inputs[cells + c];
    const double a = SCALE0(Glc / (Glc + 5)), b = SCALE1(P), d = SCALE2(T);
    double mu = outer[2 * UNITS], qP = outer[2 * UNITS + 1];
#pragma GCC unroll 64
    for (int u = 0; u < UNITS; ++u) {
      const double *w = WEIGHTS + u, unit = TANH(w[0] * a + w[UNITS] * b + w[2 * UNITS] * d + w[3 * UNITS]);
      mu += outer[2 * u] * unit, qP += outer[2 * u + 1] * unit;
    }
    mu = RATE_OFFSETS[0] + RATE_SCALES[0] * mu, qP = RATE_OFFSETS[1] + RATE_SCALES[1] * qP;
    mu *= fade(Glc, -mu, FADES[1]), qP *= fade(P, qP, FADES[2]);
    slopes[c] = (mu - D) * X;
    slopes[cells + c] = -mu / PARAMETERS[0] * X + D * (300 - Glc);
    slopes[2 * cells + c] = qP * X - D * P;
  }
}

int main(void) {
  enum { cells = 100000 };
  static double states[3 * cells], inputs[3 * cells], slopes[2][3 * cells];
  const double sizes[] = {30, 20, 2};
  for (int i = 0; i < 3 * cells; ++i) {
    states[i] = sizes[i / cells] * pow(drand48(), 2);
    inputs[i] = (plant_typical_inputs[i / cells] + 0.01) * (0.9 + 0.2 * drand48());
  }
  double best[2] = {1e30, 1e30};
  for (int round = 0; round < 200; ++round) {
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    (round % 2 ? by_hand : plant_derivatives_batch)(0, cells, 0, states, inputs, slopes[round % 2]);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    const double took = 1e9 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec);
    best[round % 2] = fmin(best[round % 2], took / cells);
  }
  for (int i = 0; i < 3 * cells; ++i)
    if (fabs(slopes[0][i] - slopes[1][i]) > 1e-9) return 1;
  printf("%g %g\n", best[0], best[1]);
}
