# How the core is compiled, once for each instruction set.

include(CheckCXXSourceCompiles)

# The first suffix of each is that of the Python package which carries the headers.
find_path(HYBRIDFIT_EIGEN_DIR Eigen/Core PATHS ${HYBRIDFIT_FALLBACK_PATH}
          PATH_SUFFIXES eigency/eigen eigen3 REQUIRED)
find_path(HYBRIDFIT_JSON_DIR nlohmann/json.hpp PATHS ${HYBRIDFIT_FALLBACK_PATH}
          PATH_SUFFIXES nlohmann_json/include REQUIRED)
find_package(Threads REQUIRED)
if(NOT HYBRIDFIT_OPENMP)
  message(WARNING "hybridfit is built without threads, as HYBRIDFIT_OPENMP is off. It will use one CPU.")
endif()

# The compiler is asked, because the machine that builds may not be the one that runs.
# Windows gets no variants: MSVC lacks these flags, and MinGW does not align the stack for AVX.
check_cxx_source_compiles("
  #if !defined(__x86_64__) || defined(_WIN32)
  #error
  #endif
  int main() { return __builtin_cpu_supports(\"avx2\"); }" HYBRIDFIT_X86_64)
set(known_variants baseline)
if(HYBRIDFIT_X86_64)
  list(APPEND known_variants avx2 avx512)
  # cpp/bindings/cpu.cpp looks for just these features.
  set(flags_baseline -march=x86-64)
  set(flags_avx2 ${flags_baseline} -mavx2 -mfma -mbmi -mbmi2)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mavx512cd)
endif()
set(flags_native -march=native)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns about its own AVX-512 header.
  list(APPEND flags_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
  list(APPEND flags_native -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
if(HYBRIDFIT_VARIANT AND NOT HYBRIDFIT_VARIANT IN_LIST known_variants AND NOT HYBRIDFIT_VARIANT STREQUAL native)
  list(JOIN known_variants ", " choices)
  message(FATAL_ERROR "HYBRIDFIT_VARIANT is '${HYBRIDFIT_VARIANT}', but must be ${choices} or native.")
endif()

# These options come after those of the user or of a host's project, and so overrule them. The core relies on
# NaN and infinity, which fast math gives up.
if(MSVC)
  add_compile_options(/utf-8 /bigobj /Zc:preprocessor /fp:precise)
else()
  add_compile_options(-Wall -Wextra -Wno-ignored-attributes $<$<BOOL:${HYBRIDFIT_WERROR}>:-Werror>)
  add_compile_options(-fno-fast-math -ffp-contract=fast -fno-math-errno)
  add_compile_options(-ffunction-sections -fdata-sections)
endif()
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  # Inside a host's project, which may be a debug build. Eigen is only fast when optimised.
  add_compile_definitions(NDEBUG)
  if(MSVC)
    string(REGEX REPLACE "[/-](RTC[1csu]+|Od|Ob0)" "" CMAKE_CXX_FLAGS_DEBUG "${CMAKE_CXX_FLAGS_DEBUG}")
    add_compile_options(/O2 /WX-)
  else()
    add_compile_options(-O3 -w) # the host's choice of warnings is about its own code
  endif()
endif()
if(HYBRIDFIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# Lets a target include the core's private headers.
function(hybridfit_use_internals target variant)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/include ${PROJECT_SOURCE_DIR}/cpp/src)
  target_include_directories(${target} SYSTEM PRIVATE ${HYBRIDFIT_EIGEN_DIR} ${HYBRIDFIT_JSON_DIR})
  target_compile_options(${target} PRIVATE ${flags_${variant}})
  # Under other names, these libraries share no symbol with a host's copies, which may be built differently.
  target_compile_definitions(${target} PRIVATE Eigen=hybridfit_eigen nlohmann=hybridfit_json
                                               EIGEN_DONT_PARALLELIZE)
endfunction()

# The only source that starts threads. Each binary compiles its own, so the FMU shares all other objects.
set(parallel_source ${PROJECT_SOURCE_DIR}/cpp/src/support/parallel.cpp)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/src/*.cpp)
list(REMOVE_ITEM core_sources ${parallel_source})

# Makes a target hold the core. `threaded` says whether it may use several CPUs.
function(hybridfit_add_core target variant threaded)
  set(objects hybridfit_core_${variant})
  if(NOT TARGET ${objects})
    add_library(${objects} OBJECT ${core_sources})
    hybridfit_use_internals(${objects} ${variant})
    # A folder is compiled as one unit, because most of the time goes into Eigen's templates.
    set_target_properties(${objects} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS core_sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endforeach()
  endif()
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}> ${parallel_source})
  hybridfit_use_internals(${target} ${variant})
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_compile_definitions(${target} PRIVATE HYBRIDFIT_THREADS=$<BOOL:${threaded}>)
endfunction()
