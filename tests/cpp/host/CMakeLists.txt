# A host that takes hybridfit in with FetchContent, and whose own settings would harm the core.
cmake_minimum_required(VERSION 3.20...4.1)
project(host LANGUAGES CXX)

set(CMAKE_DISABLE_FIND_PACKAGE_OpenMP ON)
add_compile_options(-ffast-math)

include(FetchContent)
FetchContent_Declare(hybridfit SOURCE_DIR ${PROJECT_SOURCE_DIR}/../../..)
FetchContent_MakeAvailable(hybridfit)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE hybridfit::hybridfit)
target_link_options(host PRIVATE -ffast-math)
target_compile_definitions(host PRIVATE STORED_MODEL="${hybridfit_SOURCE_DIR}/tests/python/model_v1")
