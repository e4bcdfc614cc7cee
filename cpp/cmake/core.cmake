# How the core is compiled, once for each instruction set.

include(CheckCXXSourceCompiles)

# The first suffix of each is that of the Python package which carries the headers.
find_path(HYBRIDFIT_EIGEN_DIR Eigen/Core PATHS ${HYBRIDFIT_FALLBACK_PATH}
          PATH_SUFFIXES eigency/eigen eigen3 REQUIRED)
find_path(HYBRIDFIT_JSON_DIR nlohmann/json.hpp PATHS ${HYBRIDFIT_FALLBACK_PATH}
          PATH_SUFFIXES nlohmann_json/include REQUIRED)
find_package(Threads REQUIRED)
if(HYBRIDFIT_OPENMP AND NOT MSVC) # which lacks taskloop
  find_package(OpenMP COMPONENTS CXX)
endif()
if(HYBRIDFIT_OPENMP AND OpenMP_CXX_FOUND)
  set(with_openmp TRUE)
else()
  set(with_openmp FALSE)
  message(STATUS "hybridfit is built without OpenMP, and will train on one thread")
endif()

# The compiler is asked, because the machine that builds may not be the one that runs.
check_cxx_source_compiles("
  #if !defined(__x86_64__) || defined(_MSC_VER)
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

if(MSVC)
  add_compile_options(/utf-8 /bigobj /Zc:preprocessor)
else()
  add_compile_options(-Wall -Wextra -Wno-ignored-attributes $<$<BOOL:${HYBRIDFIT_WERROR}>:-Werror>)
  # Never -ffast-math: the core relies on NaN and infinity.
  add_compile_options(-ffp-contract=fast -fno-math-errno -ffunction-sections -fdata-sections)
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

# The only source with OpenMP in it. Each binary compiles its own, so the FMU shares all other objects.
set(parallel_source ${PROJECT_SOURCE_DIR}/cpp/src/support/parallel.cpp)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/src/*.cpp)
list(REMOVE_ITEM core_sources ${parallel_source})

# Makes a target hold the core. `threaded` says whether it uses OpenMP.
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
  if(threaded)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  elseif(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wno-unknown-pragmas)
  endif()
endfunction()
