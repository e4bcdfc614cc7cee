/* Co-Simulation from the sources. Each copy takes its own steps with a Rosenbrock method, which also follows
 * a state that runs out: order 4 with an estimate of order 3, in Shampine's form (ACM TOMS 8, 1982). */

#define TOLERANCE 1e-7
#define MOST_STEPS 5000000

struct Stepper {
  Copies* copies;
  int size;
  double *block, *time;
  double *since, *values, *slopes, *curvatures; /* the inputs are parabolas from the time `since` */
  double* wanted;                               /* the next step of each copy */
  double *inputs, *first, *by_time, *jacobian, *matrix, *pivots, *stages, *point, *slope,
      *signs; /* scratch */
};

static void stepper_free(Stepper* s) {
  if (s) copies_free(s->copies), free(s->block);
  free(s);
}

/* It owns the copies, which may be NULL. */
static Stepper* stepper_around(Copies* copies, Reason* reason) {
  if (!copies) return NULL;
  const int n = copies->model->states, inputs = copies->model->inputs;
  Stepper* s = (Stepper*)calloc(1, sizeof *s);
  if (s) {
    const Array arrays[] = {{&s->time, 1},
                            {&s->since, 1},
                            {&s->values, inputs},
                            {&s->slopes, inputs},
                            {&s->curvatures, inputs},
                            {&s->wanted, copies->count},
                            {&s->inputs, inputs},
                            {&s->first, n},
                            {&s->by_time, n},
                            {&s->jacobian, n * n},
                            {&s->matrix, n * n},
                            {&s->pivots, n},
                            {&s->stages, 4 * n},
                            {&s->point, n},
                            {&s->slope, n},
                            {&s->signs, 2 * copies->model->indicators}};
    s->copies = copies;
    if ((s->block = allocate_arrays(arrays, COUNT_OF(arrays), &s->size)) != NULL) return s;
  }
  copies_free(copies), free(s);
  fail(reason, "There is not enough memory.");
  return NULL;
}

static Stepper* stepper_start(Backend* backend, const Start* start, Reason* reason) {
  Stepper* s = stepper_around(copies_start(backend, start, reason), reason);
  if (!s) return NULL;
  *s->time = start->time;
  for (int copy = 0; copy < s->copies->count; ++copy) s->wanted[copy] = 1e-3 * s->copies->model->duration;
  return s;
}

static Stepper* stepper_copy(const Stepper* original, Reason* reason) {
  Stepper* s = stepper_around(copies_copy(original->copies, reason), reason);
  if (s) copy_doubles(s->block, original->block, s->size);
  return s;
}

static int stepper_set_inputs(Stepper* s, const double* inputs, const double* slopes, Reason* reason) {
  const Description* model = s->copies->model;
  (void)reason;
  *s->since = *s->time;
  for (int i = 0; i < model->inputs; ++i) {
    const int rate = model->slope_input[i];
    s->values[i] = inputs[i];
    s->slopes[i] = rate < 0 ? slopes[i] : inputs[rate];
    s->curvatures[i] = rate < 0 ? 0 : slopes[rate] / 2;
  }
  return 1;
}

static const double* inputs_at(Stepper* s, double time) {
  const double elapsed = time - *s->since;
  for (int i = 0; i < s->copies->model->inputs; ++i)
    s->inputs[i] = s->values[i] + elapsed * (s->slopes[i] + elapsed * s->curvatures[i]);
  return s->inputs;
}

static void evaluate_at(Stepper* s, int copy, Function function, double time, const double* states,
                        double* results) {
  backend_evaluate(s->copies->backend, function, setting_of(s->copies, copy, time, inputs_at(s, time)),
                   states, results);
}

/* The balances, and their derivatives by differences. */
static void linearise(Stepper* s, int copy, double time) {
  const Description* model = s->copies->model;
  const int n = model->states;
  const double later = time + fmax(1e-8 * model->duration, 1e-14 * fabs(time));
  copy_doubles(s->point, states_of(s->copies, copy), n);
  evaluate_at(s, copy, BALANCES, time, s->point, s->first);
  evaluate_at(s, copy, BALANCES, later, s->point, s->by_time);
  for (int j = 0; j < n; ++j) {
    const double state = s->point[j], move = 1e-8 * fmax(fabs(state), model->state[j].floor);
    s->by_time[j] = (s->by_time[j] - s->first[j]) / (later - time);
    s->point[j] = state + move;
    evaluate_at(s, copy, BALANCES, time, s->point, s->slope);
    s->point[j] = state;
    for (int i = 0; i < n; ++i) s->jacobian[i * n + j] = (s->slope[i] - s->first[i]) / move;
  }
}

static void swap_doubles(double* a, double* b) {
  const double kept = *a;
  *a = *b, *b = kept;
}

/* Gaussian elimination of `diagonal` minus the Jacobian. */
static void factorise(Stepper* s, int n, double diagonal) {
  double* const a = s->matrix;
  for (int k = 0; k < n * n; ++k) a[k] = (k % (n + 1) == 0 ? diagonal : 0) - s->jacobian[k];
  for (int k = 0; k < n; ++k) {
    int pivot = k;
    for (int i = k + 1; i < n; ++i)
      if (fabs(a[i * n + k]) > fabs(a[pivot * n + k])) pivot = i;
    s->pivots[k] = pivot;
    for (int j = 0; j < n; ++j) swap_doubles(&a[k * n + j], &a[pivot * n + j]);
    for (int i = k + 1; i < n; ++i) {
      const double factor = a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; ++j) a[i * n + j] -= factor * a[k * n + j];
    }
  }
}

static void solve(const Stepper* s, int n, double* x) {
  for (int i = 0; i < n; ++i) {
    swap_doubles(&x[i], &x[(int)s->pivots[i]]);
    for (int j = 0; j < i; ++j) x[i] -= s->matrix[i * n + j] * x[j];
  }
  for (int i = n - 1; i >= 0; --i) {
    for (int j = i + 1; j < n; ++j) x[i] -= s->matrix[i * n + j] * x[j];
    x[i] /= s->matrix[i * n + i];
  }
}

/* Adds a weighted sum of the first stages for one state. */
static double plus_stages(const Stepper* s, int i, const double* weights, int stages, double sum) {
  for (int k = 0; k < stages; ++k) sum += weights[k] * s->stages[k * s->copies->model->states + i];
  return sum;
}

/* Leaves the states after a step in `point`, and returns their error, which should be at most 1. */
static double attempt(Stepper* s, int copy, double time, double length) {
  static const double a[3][2] = {{0, 0}, {2, 0}, {48.0 / 25, 6.0 / 25}};
  static const double c[4][3] = {
      {0, 0, 0}, {-8, 0, 0}, {372.0 / 25, 12.0 / 5, 0}, {-112.0 / 125, -54.0 / 125, -2.0 / 5}};
  static const double when[] = {0, 1, 3.0 / 5}, of_time[] = {1.0 / 2, -3.0 / 2, 121.0 / 50, 29.0 / 250};
  static const double b[] = {19.0 / 9, 1.0 / 2, 25.0 / 108, 125.0 / 108};
  static const double e[] = {17.0 / 54, 7.0 / 36, 0, 125.0 / 108};
  const Description* model = s->copies->model;
  const double* states = states_of(s->copies, copy);
  const int n = model->states;
  factorise(s, n, 2 / length);
  copy_doubles(s->slope, s->first, n);
  for (int k = 0; k < 4; ++k) {
    if (k == 1 || k == 2) {
      for (int i = 0; i < n; ++i) s->point[i] = plus_stages(s, i, a[k], k, states[i]);
      evaluate_at(s, copy, BALANCES, time + when[k] * length, s->point, s->slope);
    }
    for (int i = 0; i < n; ++i)
      s->stages[k * n + i] =
          s->slope[i] + length * of_time[k] * s->by_time[i] + plus_stages(s, i, c[k], k, 0) / length;
    solve(s, n, s->stages + k * n);
  }
  double error = 0;
  for (int i = 0; i < n; ++i) {
    s->point[i] = plus_stages(s, i, b, 4, states[i]);
    if (!isfinite(s->point[i])) return INFINITY;
    const double allowed = TOLERANCE * fmax(fabs(states[i]), model->state[i].floor);
    error = fmax(error, fabs(plus_stages(s, i, e, 4, 0)) / allowed);
  }
  return error;
}

static int passes_a_switch(Stepper* s, int copy, double time, double length) {
  const int count = s->copies->model->indicators;
  evaluate_at(s, copy, INDICATORS, time, states_of(s->copies, copy), s->signs);
  evaluate_at(s, copy, INDICATORS, time + length, s->point, s->signs + count);
  for (int k = 0; k < count; ++k)
    if (s->signs[k] * s->signs[count + k] < 0) return 1;
  return 0;
}

/* False if the copy diverges. A switch is approached by halving the step. */
static int advance_copy(Stepper* s, int copy, double end) {
  const Description* model = s->copies->model;
  const double rounding = 1e-14 * fmax(fabs(*s->time), fabs(end)),
               brief = 1e-8 * model->duration + 8 * rounding;
  const double longest = model->uses_time ? 0.005 * model->duration : INFINITY;
  double time = *s->time, *wanted = &s->wanted[copy];
  for (int steps = 0, moved = 1; end - time > rounding; ++steps) {
    const double length = fmin(fmin(*wanted, longest), end - time);
    if (steps > MOST_STEPS || length <= rounding) return 0;
    if (moved) linearise(s, copy, time);
    const double error = attempt(s, copy, time, length);
    const double proposed = length * fmin(fmax(0.9 * pow(error + 1e-10, -0.25), 0.2), 5);
    moved = error <= 1 && (length < brief || !passes_a_switch(s, copy, time, length));
    if (moved) {
      copy_doubles(states_of(s->copies, copy), s->point, model->states);
      time += length;
      *wanted = length < *wanted && proposed > length ? fmax(proposed, *wanted) : proposed;
    } else {
      *wanted = fmin(proposed, length / 2);
    }
  }
  return 1;
}

static int stepper_advance(Stepper* s, double time, double* inputs, Reason* reason) {
  Copies* c = s->copies;
  for (int copy = 0; copy < c->count && c->model->states > 0; ++copy)
    if (!c->lost[copy] && !advance_copy(s, copy, time)) c->lost[copy] = 1;
  *s->time = time;
  copy_doubles(inputs, inputs_at(s, time), c->model->inputs);
  return copies_watch(c, time, reason);
}

static int stepper_fire(Stepper* s, int event, double amount, double volume, Reason* reason) {
  return copies_fire(s->copies, event, amount, volume, *s->time, inputs_at(s, *s->time), reason);
}

static int stepper_results(Stepper* s, int with_bands, Results* results, Reason* reason) {
  (void)reason;
  copies_results(s->copies, *s->time, inputs_at(s, *s->time), with_bands, results);
  return 1;
}

static int stepper_diverged(const Stepper* s) { return copies_diverged(s->copies); }
