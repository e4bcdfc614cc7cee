// The C types of FMI 2.0, as far as this FMU needs them.
#pragma once

#include <cstddef>

#ifdef _WIN32
#define HYBRIDFIT_EXPORT extern "C" __declspec(dllexport)
#else
#define HYBRIDFIT_EXPORT extern "C" [[gnu::visibility("default")]]
#endif

namespace hybridfit::fmu {

enum class Status : int { ok = 0, warning = 1, discard = 2, error = 3 };
enum class Interface : int { model_exchange = 0, co_simulation = 1 };
enum class StatusKind : int { last_successful_time = 2, terminated = 3 };

using Boolean = int;
using Reference = unsigned;

struct Callbacks {
  void (*log)(void* environment, const char* instance, Status status, const char* category,
              const char* format, ...);
  void* (*allocate)(std::size_t count, std::size_t size);
  void (*release)(void* memory);
  void (*step_finished)(void* environment, Status status);
  void* environment;
};

}  // namespace hybridfit::fmu
