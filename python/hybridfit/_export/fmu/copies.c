/* The equations once for each member, and then once for each probe. The members give the mean. Their
 * disagreement and the probes, which show how a run's own values act, give the bands. */

typedef struct {
  Backend* backend;
  const Description* model;
  int count, size;
  double* block;
  double *states, *numbers, *lost; /* copy by copy */
  double* peaks;                   /* of each member: its largest state so far, in units of its size */
  double* filled;                  /* for each volume, whether it has been above 0 */
  double *fired_at, *added;        /* by input: the boluses of that time */
  double *moves, *variances, *borrowed, *shifts;   /* of each probe's coordinate at the start */
  double* run_variances;                           /* of each output, as last seen */
  double *row, *squares, *slopes, *point, *before; /* scratch */
} Copies;

static void copies_free(Copies* copies) {
  if (copies) free(copies->block);
  free(copies);
}

static Copies* copies_new(Backend* backend, Reason* reason) {
  const Description* model = backend_description(backend);
  const int count = model->members + model->probes, probes = model->probes;
  Copies* c = (Copies*)calloc(1, sizeof *c);
  if (c) {
    const Array arrays[] = {{&c->states, count * model->states},
                            {&c->numbers, count * model->numbers},
                            {&c->lost, count},
                            {&c->peaks, model->members},
                            {&c->filled, model->states},
                            {&c->fired_at, 1},
                            {&c->added, model->inputs},
                            {&c->moves, probes},
                            {&c->variances, probes},
                            {&c->borrowed, probes},
                            {&c->shifts, probes},
                            {&c->run_variances, model->outputs},
                            {&c->row, result_count(model)},
                            {&c->squares, result_count(model)},
                            {&c->slopes, probes * model->outputs},
                            {&c->point, model->states},
                            {&c->before, model->inputs}};
    c->backend = backend, c->model = model, c->count = count;
    if ((c->block = allocate_arrays(arrays, COUNT_OF(arrays), &c->size)) != NULL) return c;
  }
  copies_free(c);
  fail(reason, "There is not enough memory.");
  return NULL;
}

static Copies* copies_copy(const Copies* original, Reason* reason) {
  Copies* c = copies_new(original->backend, reason);
  if (c) copy_doubles(c->block, original->block, c->size);
  return c;
}

static double* states_of(const Copies* c, int copy) { return c->states + copy * c->model->states; }
static double* numbers_of(const Copies* c, int copy) { return c->numbers + copy * c->model->numbers; }

static Setting setting_of(const Copies* c, int copy, double time, const double* inputs) {
  const Setting setting = {copy < c->model->members ? copy : c->model->central_member, numbers_of(c, copy),
                           time, inputs};
  return setting;
}

static int copies_diverged(const Copies* c) {
  int count = 0;
  for (int member = 0; member < c->model->members; ++member) count += c->lost[member] != 0;
  return count;
}

/* A member that runs away would drag the mean with it long before it overflows. */
static double runaway_peak(const double* peaks, int count) {
  double median = INFINITY;
  for (int i = 0; i < count; ++i) {
    int at_most = 0;
    for (int j = 0; j < count; ++j) at_most += peaks[j] <= peaks[i];
    if (at_most > (count - 1) / 2) median = fmin(median, peaks[i]);
  }
  return 5 * fmax(median, 1);
}

/* To be called whenever the states have moved. It leaves out the members that have diverged. */
static int copies_watch(Copies* c, double time, Reason* reason) {
  const Description* model = c->model;
  for (int copy = 0; copy < c->count; ++copy)
    for (int i = 0; i < model->states; ++i) {
      const double size = fabs(states_of(c, copy)[i]) / model->state[i].size;
      if (!isfinite(size)) c->lost[copy] = 1;
      if (copy < model->members) c->peaks[copy] = c->lost[copy] ? INFINITY : fmax(c->peaks[copy], size);
    }
  for (int i = 0; i < model->states; ++i) {
    double largest = -INFINITY;
    for (int member = 0; member < model->members; ++member) largest = fmax(largest, states_of(c, member)[i]);
    if (largest > 1e-6 * model->state[i].size) {
      c->filled[i] = 1;
    } else if (model->state[i].is_volume && c->filled[i]) {
      return fail(reason,
                  "The volume '%s' has reached 0 by time %g. Check the units of the events and flows that "
                  "draw from it.",
                  name_of(model, ROLE_RESULT, i), time);
    }
  }
  const double limit = runaway_peak(c->peaks, model->members);
  for (int copy = 0; copy < c->count; ++copy)
    if (copy < model->members ? c->peaks[copy] > limit : c->lost[model->central_member] != 0)
      c->lost[copy] = 1;
  if (copies_diverged(c) < model->members) return 1;
  return fail(reason, "Every member of the model has diverged by time %g.", time);
}

/* Leaves one copy's results in `row`. A state that a solver has taken just below 0 counts as 0. */
static void evaluate_row(Copies* c, int copy, double time, const double* inputs, int outputs_only) {
  const Description* model = c->model;
  const Setting setting = setting_of(c, copy, time, inputs);
  double *outputs = c->row + model->states, *rates = outputs + model->outputs;
  for (int i = 0; i < model->states; ++i) {
    const double state = states_of(c, copy)[i];
    c->row[i] = model->state[i].guarded && state < 0 && state > -0.1 * model->state[i].floor ? 0 : state;
  }
  backend_evaluate(c->backend, OUTPUTS, setting, c->row, outputs);
  if (outputs_only) return;
  backend_evaluate(c->backend, RATES, setting, c->row, rates);
  backend_evaluate(c->backend, NETWORK_INPUTS, setting, c->row, rates + model->rates);
}

/* Of each output by each probe's coordinate at the start. */
static void find_slopes(Copies* c, double time, const double* inputs) {
  const Description* model = c->model;
  const double* outputs = c->row + model->states;
  for (int p = 0; p < model->probes; ++p) {
    evaluate_row(c, model->members + p, time, inputs, 1);
    copy_doubles(c->slopes + p * model->outputs, outputs, model->outputs);
  }
  evaluate_row(c, model->central_member, time, inputs, 1);
  for (int p = 0; p < model->probes; ++p)
    for (int o = 0; o < model->outputs; ++o) {
      double* slope = c->slopes + p * model->outputs + o;
      *slope = c->lost[model->members + p] ? NAN : (*slope - outputs[o]) / c->moves[p];
    }
}

/* A starting value counts as a noisy first sample. Where the training runs began alike, the truth probably
 * lies nearer to their value. The rule is that of hybridfit's `predict`. */
static void judge_first_sample(Copies* c, int p, double sample, double measured, double state_per_output) {
  const State* usual = &c->model->state[c->model->probe[p].coordinate];
  const double gap = usual->typical - sample, squared = state_per_output * state_per_output;
  const double own = backend_noise_variance(c->backend, usual->output, measured) * squared;
  const double at_typical =
      backend_noise_variance(c->backend, usual->output, measured + gap / state_per_output) * squared;
  if (!isfinite(own + at_typical)) return;
  const double pull = at_typical / (at_typical + usual->variance);
  const double deviations = fabs(gap) / sqrt(at_typical + usual->variance);
  const double alike = isfinite(usual->only_sample) ? measured == usual->only_sample
                                                    : fmin(fmax((4.5 - deviations) / 2, 0), 1);
  c->borrowed[p] = pull < 0.2 ? 0 : alike * pull;
  c->shifts[p] = c->borrowed[p] * gap;
  c->variances[p] = c->borrowed[p] > 0 ? own + alike * (pull * usual->variance - own) : sample == 0 ? 0 : own;
}

static void find_starting_variances(Copies* c, const Start* start) {
  const Description* model = c->model;
  find_slopes(c, start->time, start->inputs);
  for (int p = 0; p < model->probes; ++p) {
    const int i = model->probe[p].coordinate, number = i - model->states;
    if (number >= 0) {
      const double size = number < model->parameters ? numbers_of(c, model->central_member)[number] : 1;
      c->variances[p] = pow(model->probe[p].spread * size, 2);
      c->borrowed[p] = isnan(start->numbers[number]) != 0;
      continue;
    }
    const State* state = &model->state[i];
    if (state->output >= 0 && (!isnan(start->states[i]) || state->reads_sample)) {
      judge_first_sample(c, p, c->row[i], c->row[model->states + state->output],
                         1 / c->slopes[p * model->outputs + state->output]);
    } else if (state->fit && isnan(start->states[i])) {
      c->variances[p] = state->variance, c->borrowed[p] = 1;
    }
  }
}

/* Far enough for a solver's errors not to show, and near enough to stay linear. */
static void move_probe(Copies* c, int p) {
  const Description* model = c->model;
  const int copy = model->members + p, i = model->probe[p].coordinate;
  if (i < model->states) {
    const double state = states_of(c, model->central_member)[i];
    c->moves[p] = 1e-3 * fmax(fabs(state), model->state[i].floor);
    states_of(c, copy)[i] = state + c->moves[p];
  } else {
    double* number = numbers_of(c, copy) + (i - model->states);
    *number += c->moves[p] = *number == 0 ? 1e-3 : 1e-3 * fabs(*number);
  }
}

static Copies* copies_start(Backend* backend, const Start* start, Reason* reason) {
  Copies* c = copies_new(backend, reason);
  if (!c) return NULL;
  const Description* model = c->model;
  for (int copy = 0; copy < c->count; ++copy) {
    const Setting setting = setting_of(c, copy, start->time, start->inputs);
    const double* own = model->member_numbers + setting.member * model->numbers;
    for (int k = 0; k < model->numbers; ++k)
      numbers_of(c, copy)[k] = isnan(start->numbers[k]) ? own[k] : start->numbers[k];
    copy_doubles(states_of(c, copy), start->states, model->states);
    if (copy >= model->members) move_probe(c, copy - model->members);
    backend_initial(backend, setting, start->samples, states_of(c, copy));
  }
  if (!copies_watch(c, start->time, reason)) {
    fail(reason, "[initial] gives a state that is not finite from these values.");
    copies_free(c);
    return NULL;
  }
  find_starting_variances(c, start);
  return c;
}

/* `volume` is that of an input before this time's boluses, or NaN if it has not jumped. */
static int copies_fire(Copies* c, int event, double amount, double volume, double time, const double* inputs,
                       Reason* reason) {
  const int input = c->model->volume_input[event];
  if (time != *c->fired_at) memset(c->added, 0, (size_t)c->model->inputs * sizeof *c->added);
  *c->fired_at = time;
  if (input >= 0) {
    c->before[input] = (isnan(volume) ? inputs[input] : volume) + c->added[input];
    c->added[input] += amount;
  }
  for (int copy = 0; copy < c->count; ++copy) {
    if (c->lost[copy]) continue;
    copy_doubles(c->point, states_of(c, copy), c->model->states);
    backend_fire(c->backend, setting_of(c, copy, time, inputs), event, amount, c->before, c->point);
    for (int i = 0; i < c->model->states; ++i)
      if (!isfinite(c->point[i])) c->lost[copy] = 1;
    if (!c->lost[copy]) copy_doubles(states_of(c, copy), c->point, c->model->states);
  }
  return copies_watch(c, time, reason);
}

/* Where a probe has diverged, the last variance stays. */
static void update_run_variances(Copies* c, double time, const double* inputs) {
  const Description* model = c->model;
  find_slopes(c, time, inputs);
  for (int o = 0; o < model->outputs; ++o) {
    double variance = 0, shift = 0;
    for (int p = 0; p < model->probes; ++p) {
      const double slope = c->slopes[p * model->outputs + o];
      variance += c->variances[p] * slope * slope;
      shift += c->shifts[p] * slope;
      for (int q = 0; q < model->probes && model->has_covariance; ++q)
        variance += model->covariance[p * model->probes + q] * c->borrowed[p] * slope * c->borrowed[q] *
                    c->slopes[q * model->outputs + o];
    }
    if (isfinite(variance)) c->run_variances[o] = fmax(variance, 0) + pow(shift / model->model_factor[o], 2);
  }
}

static void copies_results(Copies* c, double time, const double* inputs, int with_bands, Results* results) {
  const Description* model = c->model;
  double* const mean = results->values;
  const int size = result_count(model);
  int count = 0;
  for (int k = 0; k < size; ++k) mean[k] = c->squares[k] = 0;
  for (int member = 0; member < model->members; ++member) {
    if (c->lost[member]) continue;
    evaluate_row(c, member, time, inputs, 0);
    ++count;
    for (int k = 0; k < size; ++k) {
      const double gap = c->row[k] - mean[k];
      mean[k] += gap / count;
      c->squares[k] += gap * gap * (1 - 1.0 / count);
    }
  }
  results->in_domain = backend_in_domain(c->backend, mean, mean + size - model->network_inputs);
  if (!with_bands) return;
  update_run_variances(c, time, inputs);
  for (int o = 0, k = model->states; o < model->outputs; ++o, ++k)
    backend_band(c->backend, o, mean[k], c->run_variances[o] + (count > 1 ? c->squares[k] / (count - 1) : 0),
                 &results->bands[o], &results->bands[model->outputs + o]);
}

/* The balances or the indicators of one copy after another. A copy that is lost stands still. */
static void copies_evaluate(Copies* c, Function function, double time, const double* inputs,
                            double* results) {
  const int size = function == BALANCES ? c->model->states : c->model->indicators;
  for (int copy = 0; copy < c->count; ++copy, results += size)
    if (function == BALANCES && c->lost[copy]) {
      memset(results, 0, (size_t)size * sizeof *results);
    } else {
      backend_evaluate(c->backend, function, setting_of(c, copy, time, inputs), states_of(c, copy), results);
    }
}
