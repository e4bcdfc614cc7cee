/* One running FMU behind numbered variables. A copy of it is a saved state. */

typedef enum { KNOWN_NOTHING, KNOWN_MEANS, KNOWN_BANDS } Known;

/* All of an instance that is no array. */
typedef struct {
  int exchanges; /* Model Exchange, and not Co-Simulation */
  int initialising, long_pulses;
  int settings_changed; /* since the stepper or the copies were given them */
  int slopes_known;
  Known known;
  int in_domain, diverged;
  double time, stop_time;
} Condition;

typedef struct {
  Backend* backend;
  const Description* model;
  Condition now;
  Copies* copies;   /* in Model Exchange */
  Stepper* stepper; /* in Co-Simulation */
  int size;
  double* block;
  double* values;         /* of each variable that can be set. So it begins with the inputs. */
  double *slopes, *given; /* by input: its derivative, and whether the host has ever set it */
  double* before;         /* the inputs at the end of the last step */
  double *due, *fired_at; /* by event: whether its amount has changed since the last step, and when */
  double *totals, *fired_total,
      *last_amounts; /* by event; the last two as they were when events last fired */
  double *results, *bands, *derivatives;
  double *states, *samples, *numbers; /* scratch */
} Instance;

static void instance_free(Instance* self) {
  if (self) copies_free(self->copies), stepper_free(self->stepper), free(self->block);
  free(self);
}

static int continuous_states(const Description* model) {
  return (model->members + model->probes) * model->states;
}

static Instance* instance_new(Backend* backend, int exchanges, Reason* reason) {
  const Description* model = backend_description(backend);
  Instance* self = (Instance*)calloc(1, sizeof *self);
  if (self) {
    const Array arrays[] = {
        {&self->values, model->variables},    {&self->slopes, model->inputs},
        {&self->given, model->inputs},        {&self->before, model->inputs},
        {&self->due, model->events},          {&self->fired_at, model->events},
        {&self->totals, model->events},       {&self->fired_total, model->events},
        {&self->last_amounts, model->events}, {&self->results, result_count(model)},
        {&self->bands, 2 * model->outputs},   {&self->derivatives, exchanges ? continuous_states(model) : 0},
        {&self->states, model->states},       {&self->samples, model->outputs},
        {&self->numbers, model->numbers}};
    self->block = allocate_arrays(arrays, COUNT_OF(arrays), &self->size);
  }
  if (!self || !self->block) {
    instance_free(self);
    fail(reason, "There is not enough memory.");
    return NULL;
  }
  self->backend = backend, self->model = model;
  self->now.exchanges = exchanges, self->now.initialising = self->now.settings_changed = 1;
  self->now.stop_time = INFINITY;
  for (int v = 0; v < model->variables; ++v) self->values[v] = model->variable[v].start;
  return self;
}

static Instance* instance_copy(const Instance* original, Reason* reason) {
  Instance* self = instance_new(original->backend, original->now.exchanges, reason);
  if (!self) return NULL;
  self->now = original->now;
  copy_doubles(self->block, original->block, self->size);
  if (original->copies) self->copies = copies_copy(original->copies, reason);
  if (original->stepper) self->stepper = stepper_copy(original->stepper, reason);
  if (!self->copies == !original->copies && !self->stepper == !original->stepper) return self;
  instance_free(self);
  return NULL;
}

static void forget_results(Instance* self) { self->now.known = KNOWN_NOTHING, self->now.slopes_known = 0; }

/* Many hosts set every variable to the default that they have read, perhaps rounded. That chooses nothing. */
static int is_default(const Instance* self, int v) {
  const double start = self->model->variable[v].start;
  return fabs(self->values[v] - start) <= 1e-13 * fabs(start);
}

static int start_afresh(Instance* self, Reason* reason) {
  const Description* model = self->model;
  const Start start = {self->now.time, self->states, self->values, self->samples, self->numbers};
  for (int o = 0; o < model->outputs; ++o) self->samples[o] = NAN;
  for (int k = 0; k < model->numbers; ++k) self->numbers[k] = NAN;
  for (int v = 0; v < model->variables; ++v) {
    const Role role = model->variable[v].role;
    const int i = model->variable[v].index;
    if (role == ROLE_SAMPLE) self->samples[i] = self->values[v];
    if (role == ROLE_NUMBER && !is_default(self, v)) self->numbers[i] = self->values[v];
    if (role == ROLE_START)
      self->states[i] = model->state[i].has_initial && is_default(self, v) ? NAN : self->values[v];
  }
  copies_free(self->copies), stepper_free(self->stepper);
  self->copies = self->now.exchanges ? copies_start(self->backend, &start, reason) : NULL;
  self->stepper = self->now.exchanges ? NULL : stepper_start(self->backend, &start, reason);
  return self->copies || self->stepper;
}

static int apply_settings(Instance* self, Reason* reason) {
  if (!self->now.settings_changed) return 1;
  forget_results(self);
  if (self->now.initialising && !start_afresh(self, reason)) return 0;
  if (self->stepper && !stepper_set_inputs(self->stepper, self->values, self->slopes, reason)) return 0;
  self->now.settings_changed = 0;
  return 1;
}

static int require_initialising(const Instance* self, const char* what, Reason* reason) {
  return self->now.initialising || fail(reason, "%s can only be set before the simulation starts.", what);
}

static int require_finite(double value, const char* name, Reason* reason) {
  return isfinite(value) || fail(reason, "'%s' was given %g, but must be finite.", name, value);
}

static int instance_set_times(Instance* self, double start, double stop, Reason* reason) {
  if (!require_initialising(self, "The start time", reason) || !require_finite(start, "startTime", reason))
    return 0;
  self->now.time = start, self->now.stop_time = stop, self->now.settings_changed = 1;
  return 1;
}

static int instance_finish_initialising(Instance* self, Reason* reason) {
  if (!apply_settings(self, reason)) return 0;
  self->now.initialising = 0;
  copy_doubles(self->before, self->values, self->model->inputs);
  return 1;
}

/* NULL, with the reason, unless the variable is listed and of this type. */
static const Variable* find_variable(const Instance* self, unsigned reference, int boolean, Reason* reason) {
  const Description* model = self->model;
  if (reference >= (unsigned)model->variables) {
    const int is_state = reference < (unsigned)(model->variables + 2 * continuous_states(model));
    fail(reason,
         is_state ? "The value reference %u can only be read, as a Real."
                  : "No variable has the value reference %u.",
         reference);
    return NULL;
  }
  const Variable* variable = &model->variable[reference];
  if (boolean == (variable->role == ROLE_LONG_PULSES || variable->role == ROLE_IN_DOMAIN)) return variable;
  fail(reason, "'%s' is a %s.", variable->name, boolean ? "Real" : "Boolean");
  return NULL;
}

/* A host that drives NAME alone would otherwise get the rate of the training runs. */
static int require_rate_for(const Instance* self, int input, double value, Reason* reason) {
  const int rate = self->model->slope_input[input];
  if (self->now.initialising || rate < 0 || self->given[rate]) return 1;
  return fabs(value - self->values[input]) <= 1e-9 * fabs(value) ||
         fail(reason,
              "'%s' is driven, but '%s', which the equations use, was never set. Drive it with the rate of "
              "change.",
              self->model->variable[input].name, self->model->variable[rate].name);
}

static int instance_set(Instance* self, unsigned reference, int boolean, double value, Reason* reason) {
  const Variable* target = find_variable(self, reference, boolean, reason);
  if (!target || !require_finite(value, target->name, reason)) return 0;
  if (target->role >= ROLE_RESULT) return fail(reason, "'%s' is an output, and cannot be set.", target->name);
  if (target->role >= ROLE_START && !require_initialising(self, target->name, reason)) return 0;
  if (value < target->min || value > target->max)
    return fail(reason, "'%s' must lie between %g and %g, and is %g.", target->name, target->min, target->max,
                value);
  if (target->role == ROLE_INPUT) {
    if (!require_rate_for(self, target->index, value, reason)) return 0;
    self->given[target->index] = 1;
  }
  /* Only a change fires, so that the number of doses does not depend on the host's step size. A solver goes
   * back and forth in time, so in Model Exchange the changes between its steps do not count. */
  if (target->role == ROLE_EVENT && value != self->values[reference])
    self->due[target->index] =
        value != 0 && !(self->now.exchanges && value == self->last_amounts[target->index]);
  if (target->role == ROLE_TOTAL) self->totals[target->index] = value;
  if (target->role == ROLE_LONG_PULSES) self->now.long_pulses = value != 0;
  self->values[reference] = value;
  self->now.settings_changed = 1;
  return 1;
}

static int instance_set_slope(Instance* self, unsigned reference, int order, double slope, Reason* reason) {
  const Variable* target = find_variable(self, reference, 0, reason);
  if (!target || !require_finite(slope, target->name, reason)) return 0;
  if (target->role == ROLE_INPUT && order == 1) {
    self->slopes[target->index] = slope, self->now.settings_changed = 1;
    return 1;
  }
  if (target->role <= ROLE_TOTAL && slope == 0) return 1; /* hosts give one for every input */
  if (target->role == ROLE_INPUT)
    return fail(reason, "This FMU takes only the first derivative of an input.");
  return fail(reason, "'%s' takes no derivative.", target->name);
}

static int find_results(Instance* self, Known wanted, Reason* reason) {
  Results results = {self->results, self->bands, 0};
  if (!apply_settings(self, reason)) return 0;
  if (self->now.known >= wanted) return 1;
  if (self->copies) {
    copies_results(self->copies, self->now.time, self->values, wanted == KNOWN_BANDS, &results);
  } else if (!stepper_results(self->stepper, wanted == KNOWN_BANDS, &results, reason)) {
    return 0;
  }
  self->now.in_domain = results.in_domain, self->now.known = wanted;
  return 1;
}

/* Makes the copies ready, for a function that belongs to Model Exchange. */
static int exchanging(Instance* self, Reason* reason) {
  if (!self->now.exchanges) return fail(reason, "This function belongs to Model Exchange.");
  return apply_settings(self, reason);
}

static int find_derivatives(Instance* self, Reason* reason) {
  if (!exchanging(self, reason)) return 0;
  if (!self->now.slopes_known)
    copies_evaluate(self->copies, BALANCES, self->now.time, self->values, self->derivatives);
  return self->now.slopes_known = 1;
}

static int instance_get(Instance* self, unsigned reference, int boolean, double* value, Reason* reason) {
  const unsigned state = reference - (unsigned)self->model->variables;
  const unsigned states = (unsigned)continuous_states(self->model);
  if (!boolean && reference >= (unsigned)self->model->variables && state < 2 * states) {
    if (self->now.exchanges && !find_derivatives(self, reason)) return 0;
    *value = !self->copies    ? 0
             : state < states ? self->copies->states[state]
                              : self->derivatives[state - states];
    return 1;
  }
  const Variable* source = find_variable(self, reference, boolean, reason);
  if (!source) return 0;
  const Role role = source->role;
  if (role >= ROLE_RESULT && !find_results(self, role == ROLE_BAND ? KNOWN_BANDS : KNOWN_MEANS, reason))
    return 0;
  *value = role == ROLE_RESULT      ? self->results[source->index]
           : role == ROLE_BAND      ? self->bands[source->index]
           : role == ROLE_IN_DOMAIN ? self->now.in_domain
                                    : self->values[reference];
  return 1;
}

/* The amounts follow the inputs. */
static double amount_of(const Instance* self, int event) { return self->values[self->model->inputs + event]; }

static int require_clear_events(const Instance* self, Reason* reason) {
  for (int event = 0; event < self->model->events; ++event) {
    const int both = self->due[event] && self->totals[event] != self->fired_total[event];
    /* A table with the same amount on two rows looks just like one pulse that lasts two steps. */
    const int lasts = amount_of(self, event) != 0 && !self->due[event] &&
                      self->now.time > self->fired_at[event] && !self->now.long_pulses;
    if (!both && !lasts) continue;
    const char *name = name_of(self->model, ROLE_EVENT, event),
               *total = name_of(self->model, ROLE_TOTAL, event);
    if (both)
      return fail(reason,
                  "The event '%s' is given both an amount and a new '%s' at time %g. Drive only one of them.",
                  name, total, self->now.time);
    return fail(
        reason,
        "The amount of the event '%s' is still %g at time %g, which may or may not mean another dose. "
        "Drive '%s' with the running total instead. If an amount that lasts is one dose, set the "
        "parameter 'long_pulses' to true.",
        name, amount_of(self, event), self->now.time, total);
  }
  return 1;
}

static int fire_due_events(Instance* self, int* fired, Reason* reason) {
  if (!require_clear_events(self, reason) || !apply_settings(self, reason)) return 0;
  forget_results(self);
  for (int event = 0; event < self->model->events; ++event) {
    const double amount =
        self->due[event] ? amount_of(self, event) : self->totals[event] - self->fired_total[event];
    self->due[event] = 0, self->fired_total[event] = self->totals[event];
    self->last_amounts[event] = amount_of(self, event);
    if (amount == 0) continue;
    const int input = self->model->volume_input[event];
    const int has_jumped = input >= 0 && (self->now.exchanges || self->model->variable[input].held);
    const double volume = has_jumped ? self->before[input] : NAN;
    self->fired_at[event] = self->now.time, *fired = 1;
    if (self->copies ? !copies_fire(self->copies, event, amount, volume, self->now.time, self->values, reason)
                     : !stepper_fire(self->stepper, event, amount, volume, reason))
      return 0;
  }
  return 1;
}

/* Hosts add up their steps in different ways. */
static double slack(double time, double length) { return 1e-6 * length + 1e-12 * fabs(time); }

static int require_within_experiment(const Instance* self, double time, double length, Reason* reason) {
  return !(time > self->now.stop_time + slack(time, length)) ||
         fail(reason, "The step ends at time %.15g, past the stopTime of %.15g.", time, self->now.stop_time);
}

static int instance_step(Instance* self, double from, double length, Reason* reason) {
  int fired = 0;
  if (self->now.exchanges) return fail(reason, "fmi2DoStep belongs to Co-Simulation.");
  if (self->now.initialising) return fail(reason, "fmi2DoStep was called before fmi2ExitInitializationMode.");
  if (!(length >= 0 && isfinite(length))) return fail(reason, "Cannot take a step of length %g.", length);
  if (!(fabs(from - self->now.time) <= slack(from, length)))
    return fail(reason, "The step starts at time %g, but the last one ended at %g.", from, self->now.time);
  const double end = fmax(from + length, self->now.time);
  /* The inputs move on too, so that setting one does not take the others back. */
  if (!require_within_experiment(self, end, length, reason) || !fire_due_events(self, &fired, reason) ||
      !stepper_advance(self->stepper, end, self->values, reason))
    return 0;
  self->now.time = end;
  copy_doubles(self->before, self->values, self->model->inputs);
  return 1;
}

/* In Model Exchange. Where a copy is lost its balances jump to 0, which the host must take as an event. */
static int instance_complete_step(Instance* self, int* has_event, Reason* reason) {
  if (!exchanging(self, reason) ||
      !require_within_experiment(self, self->now.time, 1e-3 * self->model->duration, reason) ||
      !require_clear_events(self, reason) || !copies_watch(self->copies, self->now.time, reason))
    return 0;
  forget_results(self);
  copy_doubles(self->before, self->values, self->model->inputs);
  *has_event = copies_diverged(self->copies) > self->now.diverged;
  for (int event = 0; event < self->model->events; ++event)
    *has_event |= amount_of(self, event) != self->last_amounts[event] ||
                  self->totals[event] != self->fired_total[event];
  return 1;
}

/* Whether there is something that the user has not yet been told. */
static int instance_take_warning(Instance* self, Reason* warning) {
  const int count = self->copies    ? copies_diverged(self->copies)
                    : self->stepper ? stepper_diverged(self->stepper)
                                    : 0;
  if (count <= self->now.diverged) return 0;
  self->now.diverged = count;
  fail(warning, "%d of the %d members have diverged by time %g and are left out.", count,
       self->model->members, self->now.time);
  return 1;
}
