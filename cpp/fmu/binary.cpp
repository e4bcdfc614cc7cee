// The binary that goes into every FMU: the parts of the FMU's sources, on the core instead of generated C.
// It is one unit, so the order matters.

// clang-format off
#include "fmu.h"
#include "copies.c"
#include "instance.c"
#include "fmi2.c"

#include "resources.hpp"
#include "core_backend.hpp"
#include "core_stepper.hpp"
// clang-format on
