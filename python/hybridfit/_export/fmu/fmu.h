/* What the parts of a hybridfit FMU know of each other. They are C99, also compile as C++, and form one unit.
 *
 * The same parts make the FMU's sources and the binary that comes with hybridfit. Only the Backend and the
 * Stepper differ: generated C and stepper.c in the sources, and hybridfit's own core in the binary.
 */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where a function takes one of these, it returns 1, or else 0 with the reason. */
typedef struct {
  char text[600];
} Reason;

static int fail(Reason* reason, const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(reason->text, sizeof reason->text, format, values);
  va_end(values);
  return 0;
}

static void copy_doubles(double* to, const double* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from[i];
}

/* A struct keeps all of its arrays in one block, so that it is copied with one call. */
typedef struct {
  double** place;
  int size;
} Array;

/* Returns the block, which is zeroed, or NULL. */
static double* allocate_arrays(const Array* arrays, int count, int* total) {
  *total = 0;
  for (int i = 0; i < count; ++i) *total += arrays[i].size;
  double* const block = (double*)calloc((size_t)*total + 1, sizeof(double));
  for (int i = 0, used = 0; i < count && block; used += arrays[i++].size) *arrays[i].place = block + used;
  return block;
}

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* The description. _fmu_description.py writes it. */

typedef enum {
  ROLE_INPUT,
  ROLE_EVENT,
  ROLE_TOTAL,
  ROLE_START,
  ROLE_SAMPLE,
  ROLE_NUMBER,
  ROLE_LONG_PULSES,
  ROLE_RESULT,
  ROLE_BAND,
  ROLE_IN_DOMAIN
} Role;

/* Its value reference is its place in the list, where the inputs come first. The references that follow the
 * list are the continuous states of Model Exchange, and then their derivatives. */
typedef struct {
  const char* name;
  Role role;
  int index; /* in the array of its role */
  double start, min, max;
  int held; /* whether its value jumps */
} Variable;

typedef struct {
  double size, floor; /* its largest magnitude, and that down to which its relative error matters */
  int guarded, is_volume;
  int has_initial, fit;
  int output, reads_sample; /* the output that measures it or -1, and whether [initial] reads that */
  double typical, variance, only_sample; /* how the training runs began, if it has a probe */
} State;

/* A copy of the central member that is moved in one coordinate: a state, a parameter or a rate's factor. */
typedef struct {
  int coordinate;
  double spread; /* between runs; that of a parameter is a share of its value */
} Probe;

typedef struct {
  const char* guid;
  int members, central_member, states, inputs, outputs, rates, network_inputs, events, parameters;
  int numbers; /* of a member: its parameters, the factors on its rates, and then the constants */
  int indicators, probes, variables, has_bands, has_covariance, uses_time;
  double duration; /* of a typical run */
  const Variable* variable;
  const State* state;
  const Probe* probe;
  const int* volume_input; /* for each event: the input that it adds to, or -1 */
  const int* slope_input;  /* for each input: its der(NAME), or -1 */
  const double* member_numbers;
  const double* model_factor; /* for each output: by which its band widens the prediction's spread */
  const double* covariance;   /* how uncertain the typical run is, by probe and probe */
} Description;

static const char* name_of(const Description* model, Role role, int index) {
  const Variable* variable = model->variable;
  while (variable->role != role || variable->index != index) ++variable;
  return variable->name;
}

/* Where a simulation begins. */
typedef struct {
  double time;
  const double* states; /* NaN leaves one to [initial] */
  const double *inputs, *samples;
  const double* numbers; /* NaN leaves one as the members have it */
} Start;

/* The members' mean. */
typedef struct {
  double* values; /* the states, the outputs, the rates and the network's inputs */
  double* bands;  /* each output's lower end, and then each upper end */
  int in_domain;
} Results;

static int result_count(const Description* model) {
  return model->states + model->outputs + model->rates + model->network_inputs;
}

/* The equations of one member. */

typedef struct Backend Backend;
typedef enum { BALANCES, OUTPUTS, RATES, NETWORK_INPUTS, INDICATORS } Function;

typedef struct {
  int member;
  const double* numbers;
  double time;
  const double* inputs;
} Setting;

static Backend* backend_open(const char* resources, Reason* reason);
static void backend_close(Backend* backend);
static const Description* backend_description(const Backend* backend);
static void backend_evaluate(Backend* backend, Function function, Setting setting, const double* states,
                             double* results);
/* `before` holds the inputs as a bolus finds them. */
static void backend_fire(Backend* backend, Setting setting, int event, double amount, const double* before,
                         double* states);
/* Fills in the states that are NaN. */
static void backend_initial(Backend* backend, Setting setting, const double* samples, double* states);
static int backend_in_domain(Backend* backend, const double* states, const double* network_inputs);
static double backend_noise_variance(Backend* backend, int output, double value);
static void backend_band(Backend* backend, int output, double mean, double variance, double* low,
                         double* high);

/* All members with a solver, for Co-Simulation. */

typedef struct Stepper Stepper;

static Stepper* stepper_start(Backend* backend, const Start* start, Reason* reason);
static Stepper* stepper_copy(const Stepper* stepper, Reason* reason);
static void stepper_free(Stepper* stepper);
static int stepper_set_inputs(Stepper* stepper, const double* inputs, const double* slopes, Reason* reason);
/* `volume` is that of an input before this time's boluses, or NaN if it has not jumped. */
static int stepper_fire(Stepper* stepper, int event, double amount, double volume, Reason* reason);
/* Also gives the inputs that this time has. */
static int stepper_advance(Stepper* stepper, double time, double* inputs, Reason* reason);
static int stepper_results(Stepper* stepper, int with_bands, Results* results, Reason* reason);
static int stepper_diverged(const Stepper* stepper);
