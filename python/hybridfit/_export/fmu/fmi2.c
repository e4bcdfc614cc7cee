/* The functions of FMI 2.0, for Model Exchange and Co-Simulation. The standard's types are written out, so
 * that no header is needed. Define FMI2_FUNCTION_PREFIX to link several FMUs into one program. */

#ifdef __cplusplus
#define FMI_LINKAGE extern "C"
#else
#define FMI_LINKAGE
#endif
#if defined(_WIN32) || defined(__CYGWIN__)
#define FMI_EXPORT FMI_LINKAGE __declspec(dllexport)
#elif defined(__GNUC__)
#define FMI_EXPORT FMI_LINKAGE __attribute__((visibility("default")))
#else
#define FMI_EXPORT FMI_LINKAGE
#endif
#ifndef FMI2_FUNCTION_PREFIX
#define FMI2_FUNCTION_PREFIX
#endif
#define FMI_PASTE(prefix, name) prefix##name
#define FMI_JOIN(prefix, name) FMI_PASTE(prefix, name)
#define FMI(name) FMI_JOIN(FMI2_FUNCTION_PREFIX, name)

typedef enum { STATUS_OK, STATUS_WARNING, STATUS_DISCARD, STATUS_ERROR } Status;
enum { MODEL_EXCHANGE = 0, CO_SIMULATION = 1 };
enum { LAST_SUCCESSFUL_TIME = 2, TERMINATED = 3 };

typedef struct {
  void (*log)(void* environment, const char* instance, Status status, const char* category,
              const char* format, ...);
  void* (*allocate)(size_t count, size_t size);
  void (*release)(void* memory);
  void (*step_finished)(void* environment, Status status);
  void* environment;
} Callbacks;

typedef struct {
  int needs_more, terminates, nominals_changed, states_changed, has_next_time;
  double next_time;
} EventInfo;

typedef struct {
  Callbacks callbacks;
  char name[256];
  int logs_warnings, logs_errors;
  Reason reason;
  Backend* backend;
  Instance* instance;
} Component;

static Status tell(Component* c, Status status) {
  const int is_error = status == STATUS_ERROR;
  if (c->callbacks.log && (is_error ? c->logs_errors : c->logs_warnings))
    c->callbacks.log(c->callbacks.environment, c->name, status,
                     is_error ? "logStatusError" : "logStatusWarning", "%s", c->reason.text);
  return status;
}

static Status status_of(Component* c, int succeeded) {
  if (!succeeded) return tell(c, STATUS_ERROR);
  return instance_take_warning(c->instance, &c->reason) ? tell(c, STATUS_WARNING) : STATUS_OK;
}

/* The work is only done if there is a component. */
#define ANSWER(c, work) ((c) ? status_of((c), (work)) : STATUS_ERROR)

static Status refuse(Component* c, const char* what) {
  return ANSWER(c, fail(&c->reason, "This FMU has no %s.", what));
}

/* Takes the new instance, unless that is NULL. */
static int replace(Instance** place, Instance* instance) {
  if (instance) instance_free(*place), *place = instance;
  return instance != NULL;
}

/* Both interfaces. */

FMI_EXPORT const char* FMI(fmi2GetTypesPlatform)(void) { return "default"; }
FMI_EXPORT const char* FMI(fmi2GetVersion)(void) { return "2.0"; }

FMI_EXPORT void FMI(fmi2FreeInstance)(Component* c) {
  if (c) instance_free(c->instance), backend_close(c->backend);
  free(c);
}

static int open_component(Component* c, int kind, const char* guid, const char* resources) {
  if (kind != MODEL_EXCHANGE && kind != CO_SIMULATION) return fail(&c->reason, "The type of FMU is unknown.");
  if ((c->backend = backend_open(resources ? resources : "", &c->reason)) == NULL) return 0;
  if (!guid || strcmp(guid, backend_description(c->backend)->guid) != 0)
    return fail(&c->reason, "modelDescription.xml belongs to another model: its GUID differs.");
  return replace(&c->instance, instance_new(c->backend, kind == MODEL_EXCHANGE, &c->reason));
}

FMI_EXPORT Component* FMI(fmi2Instantiate)(const char* name, int kind, const char* guid,
                                           const char* resources, const Callbacks* callbacks, int visible,
                                           int logging) {
  Component* c = (Component*)calloc(1, sizeof *c);
  (void)visible;
  if (!c) return NULL;
  if (callbacks) c->callbacks = *callbacks;
  snprintf(c->name, sizeof c->name, "%s", name ? name : "");
  c->logs_warnings = c->logs_errors = logging;
  if (open_component(c, kind, guid, resources)) return c;
  tell(c, STATUS_ERROR);
  FMI(fmi2FreeInstance)(c);
  return NULL;
}

/* No category stands for all. */
static int set_logging(Component* c, int on, size_t count, const char* const* categories) {
  if (count == 0) c->logs_warnings = c->logs_errors = on;
  for (size_t i = 0; i < count; ++i) {
    const int all = strcmp(categories[i], "logAll") == 0;
    if (all || strcmp(categories[i], "logStatusWarning") == 0) c->logs_warnings = on;
    if (all || strcmp(categories[i], "logStatusError") == 0) c->logs_errors = on;
  }
  return 1;
}

FMI_EXPORT Status FMI(fmi2SetDebugLogging)(Component* c, int on, size_t count,
                                           const char* const* categories) {
  return ANSWER(c, set_logging(c, on, count, categories));
}

FMI_EXPORT Status FMI(fmi2SetupExperiment)(Component* c, int has_tolerance, double tolerance, double start,
                                           int has_stop, double stop) {
  (void)has_tolerance, (void)tolerance;
  return ANSWER(c, instance_set_times(c->instance, start, has_stop ? stop : INFINITY, &c->reason));
}

FMI_EXPORT Status FMI(fmi2EnterInitializationMode)(Component* c) { return ANSWER(c, 1); }
FMI_EXPORT Status FMI(fmi2Terminate)(Component* c) { return ANSWER(c, 1); }

FMI_EXPORT Status FMI(fmi2ExitInitializationMode)(Component* c) {
  return ANSWER(c, instance_finish_initialising(c->instance, &c->reason));
}

FMI_EXPORT Status FMI(fmi2Reset)(Component* c) {
  return ANSWER(c, replace(&c->instance, instance_new(c->backend, c->instance->now.exchanges, &c->reason)));
}

FMI_EXPORT Status FMI(fmi2GetReal)(Component* c, const unsigned* which, size_t count, double* values) {
  size_t i = 0;
  while (c && i < count && instance_get(c->instance, which[i], 0, &values[i], &c->reason)) ++i;
  return ANSWER(c, i == count);
}

FMI_EXPORT Status FMI(fmi2GetBoolean)(Component* c, const unsigned* which, size_t count, int* values) {
  size_t i = 0;
  double value = 0;
  while (c && i < count && instance_get(c->instance, which[i], 1, &value, &c->reason))
    values[i++] = value != 0;
  return ANSWER(c, i == count);
}

FMI_EXPORT Status FMI(fmi2SetReal)(Component* c, const unsigned* which, size_t count, const double* values) {
  size_t i = 0;
  while (c && i < count && instance_set(c->instance, which[i], 0, values[i], &c->reason)) ++i;
  return ANSWER(c, i == count);
}

FMI_EXPORT Status FMI(fmi2SetBoolean)(Component* c, const unsigned* which, size_t count, const int* values) {
  size_t i = 0;
  while (c && i < count && instance_set(c->instance, which[i], 1, values[i] != 0, &c->reason)) ++i;
  return ANSWER(c, i == count);
}

FMI_EXPORT Status FMI(fmi2GetFMUstate)(Component* c, Instance** state) {
  return ANSWER(c, replace(state, instance_copy(c->instance, &c->reason)));
}

FMI_EXPORT Status FMI(fmi2SetFMUstate)(Component* c, const Instance* state) {
  if (c && (!state || state->backend != c->backend))
    return ANSWER(c, fail(&c->reason, "fmi2SetFMUstate was given no state of this instance."));
  return ANSWER(c, replace(&c->instance, instance_copy(state, &c->reason)));
}

FMI_EXPORT Status FMI(fmi2FreeFMUstate)(Component* c, Instance** state) {
  if (state) instance_free(*state), *state = NULL;
  return ANSWER(c, 1);
}

/* Model Exchange. */

static int exchanging_states(Component* c, size_t count) {
  const int states = continuous_states(c->instance->model);
  if (!exchanging(c->instance, &c->reason)) return 0;
  return count == (size_t)states || fail(&c->reason, "This FMU has %d continuous states.", states);
}

FMI_EXPORT Status FMI(fmi2EnterEventMode)(Component* c) {
  return ANSWER(c, exchanging(c->instance, &c->reason));
}

FMI_EXPORT Status FMI(fmi2EnterContinuousTimeMode)(Component* c) {
  return ANSWER(c, exchanging(c->instance, &c->reason));
}

FMI_EXPORT Status FMI(fmi2NewDiscreteStates)(Component* c, EventInfo* info) {
  memset(info, 0, sizeof *info);
  return ANSWER(c, exchanging(c->instance, &c->reason) &&
                       fire_due_events(c->instance, &info->states_changed, &c->reason));
}

FMI_EXPORT Status FMI(fmi2CompletedIntegratorStep)(Component* c, int is_final, int* has_event,
                                                   int* terminates) {
  (void)is_final;
  *has_event = *terminates = 0;
  return ANSWER(c, instance_complete_step(c->instance, has_event, &c->reason));
}

/* A solver may look past the stop time, as long as it completes no step there. */
FMI_EXPORT Status FMI(fmi2SetTime)(Component* c, double time) {
  if (!c || !require_finite(time, "time", &c->reason) || !exchanging(c->instance, &c->reason))
    return ANSWER(c, 0);
  c->instance->now.time = time, c->instance->now.settings_changed = 1;
  return STATUS_OK;
}

FMI_EXPORT Status FMI(fmi2SetContinuousStates)(Component* c, const double* states, size_t count) {
  if (!c || !exchanging_states(c, count)) return ANSWER(c, 0);
  copy_doubles(c->instance->copies->states, states, (int)count);
  forget_results(c->instance);
  return STATUS_OK;
}

FMI_EXPORT Status FMI(fmi2GetContinuousStates)(Component* c, double* states, size_t count) {
  if (!c || !exchanging_states(c, count)) return ANSWER(c, 0);
  copy_doubles(states, c->instance->copies->states, (int)count);
  return STATUS_OK;
}

FMI_EXPORT Status FMI(fmi2GetDerivatives)(Component* c, double* slopes, size_t count) {
  if (!c || !exchanging_states(c, count) || !find_derivatives(c->instance, &c->reason)) return ANSWER(c, 0);
  copy_doubles(slopes, c->instance->derivatives, (int)count);
  return STATUS_OK;
}

FMI_EXPORT Status FMI(fmi2GetNominalsOfContinuousStates)(Component* c, double* nominals, size_t count) {
  if (!c || !exchanging_states(c, count)) return ANSWER(c, 0);
  const Description* model = c->instance->model;
  for (int i = 0; i < (int)count; ++i) nominals[i] = model->state[i % model->states].floor;
  return STATUS_OK;
}

FMI_EXPORT Status FMI(fmi2GetEventIndicators)(Component* c, double* indicators, size_t count) {
  if (!c || !exchanging(c->instance, &c->reason)) return ANSWER(c, 0);
  Instance* self = c->instance;
  /* There is always one, because FMPy updates the inputs between its rows only when it looks for roots. */
  const int own = self->model->indicators ? self->copies->count * self->model->indicators : 1;
  if (count != (size_t)own) return ANSWER(c, fail(&c->reason, "This FMU has %d event indicators.", own));
  indicators[0] = 1;
  copies_evaluate(self->copies, INDICATORS, self->now.time, self->values, indicators);
  /* The standard counts 0 as below, but solvers cannot start on a root. */
  for (int i = 0; i < own; ++i)
    if (indicators[i] == 0) indicators[i] = -1e-100;
  return STATUS_OK;
}

/* Co-Simulation. */

FMI_EXPORT Status FMI(fmi2DoStep)(Component* c, double from, double length, int is_final) {
  (void)is_final;
  return ANSWER(c, instance_step(c->instance, from, length, &c->reason));
}

FMI_EXPORT Status FMI(fmi2SetRealInputDerivatives)(Component* c, const unsigned* which, size_t count,
                                                   const int* orders, const double* values) {
  size_t i = 0;
  while (c && i < count && instance_set_slope(c->instance, which[i], orders[i], values[i], &c->reason)) ++i;
  return ANSWER(c, i == count);
}

FMI_EXPORT Status FMI(fmi2GetRealStatus)(Component* c, int kind, double* value) {
  if (kind != LAST_SUCCESSFUL_TIME) return STATUS_DISCARD;
  if (c) *value = c->instance->now.time;
  return ANSWER(c, 1);
}

FMI_EXPORT Status FMI(fmi2GetBooleanStatus)(Component* c, int kind, int* value) {
  if (kind != TERMINATED) return STATUS_DISCARD;
  *value = 0;
  return ANSWER(c, 1);
}

/* The standard wants all of the following to exist, though this FMU has nothing to do in them. */

#define NO_STATUS(name)                                               \
  FMI_EXPORT Status FMI(name)(Component * c, int kind, void* value) { \
    (void)c, (void)kind, (void)value;                                 \
    return STATUS_DISCARD;                                            \
  }
NO_STATUS(fmi2GetStatus)
NO_STATUS(fmi2GetIntegerStatus)
NO_STATUS(fmi2GetStringStatus)

/* Hosts also ask for empty lists. */
#define NO_VARIABLES(name, what)                                                                        \
  FMI_EXPORT Status FMI(name)(Component * c, const unsigned* which, size_t count, const void* values) { \
    (void)which, (void)values;                                                                          \
    return count == 0 ? ANSWER(c, 1) : refuse(c, what);                                                 \
  }
NO_VARIABLES(fmi2GetInteger, "Integer variables")
NO_VARIABLES(fmi2SetInteger, "Integer variables")
NO_VARIABLES(fmi2GetString, "String variables")
NO_VARIABLES(fmi2SetString, "String variables")

FMI_EXPORT Status FMI(fmi2GetRealOutputDerivatives)(Component* c, const unsigned* which, size_t count,
                                                    const int* orders, double* values) {
  (void)which, (void)orders, (void)values;
  return count == 0 ? ANSWER(c, 1) : refuse(c, "output derivatives");
}

FMI_EXPORT Status FMI(fmi2GetDirectionalDerivative)(Component* c, const unsigned* unknowns, size_t rows,
                                                    const unsigned* knowns, size_t columns,
                                                    const double* seed, double* result) {
  (void)unknowns, (void)rows, (void)knowns, (void)columns, (void)seed, (void)result;
  return refuse(c, "directional derivatives");
}

FMI_EXPORT Status FMI(fmi2CancelStep)(Component* c) { return refuse(c, "asynchronous steps"); }

FMI_EXPORT Status FMI(fmi2SerializedFMUstateSize)(Component* c, void* state, size_t* size) {
  (void)state, (void)size;
  return refuse(c, "serialised states");
}

FMI_EXPORT Status FMI(fmi2SerializeFMUstate)(Component* c, void* state, char* bytes, size_t size) {
  (void)state, (void)bytes, (void)size;
  return refuse(c, "serialised states");
}

FMI_EXPORT Status FMI(fmi2DeSerializeFMUstate)(Component* c, const char* bytes, size_t size, void** state) {
  (void)bytes, (void)size, (void)state;
  return refuse(c, "serialised states");
}
