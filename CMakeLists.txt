# Under pip this builds the extension modules and the FMU's binary. On its own it builds the C++ library.
cmake_minimum_required(VERSION 3.20...4.1)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(hybridfit VERSION ${version} LANGUAGES CXX)

option(HYBRIDFIT_OPENMP "Work on several threads: OpenMP's where Python can use it, and otherwise standard ones" ON)
option(HYBRIDFIT_WERROR "Treat compiler warnings as errors" OFF)
option(HYBRIDFIT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(HYBRIDFIT_TESTS "Build the C++ tests, which need Boost's headers" OFF)
set(HYBRIDFIT_VARIANT "" CACHE STRING "Build for one instruction set only: baseline, avx2, avx512 or native")
set(HYBRIDFIT_FALLBACK_PATH "" CACHE PATH "Where to look for Eigen, nlohmann-json and Boost if the system lacks them")

string(TOLOWER "${HYBRIDFIT_VARIANT}" HYBRIDFIT_VARIANT)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cpp/cmake/core.cmake)
if(SKBUILD)
  include(cpp/cmake/extension.cmake)
  add_subdirectory(cpp/fmu)
else()
  include(cpp/cmake/library.cmake)
  if(HYBRIDFIT_TESTS)
    enable_testing()
    add_subdirectory(tests/cpp)
    add_subdirectory(cpp/fmu EXCLUDE_FROM_ALL) # for tests/platforms
  endif()
endif()
