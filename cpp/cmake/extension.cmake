# The whole extension once for each instruction set: Eigen cannot be built for two within one binary.

find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
find_package(pybind11 CONFIG REQUIRED)
# Windows and macOS come with no OpenMP library. There, and wherever it is absent, standard threads serve.
if(HYBRIDFIT_OPENMP AND NOT WIN32 AND NOT APPLE)
  find_package(OpenMP COMPONENTS CXX)
endif()
# An FMU must load where Visual C++'s libraries are not installed, and it shares its objects with the extension.
set(CMAKE_MSVC_RUNTIME_LIBRARY "MultiThreaded$<$<CONFIG:Debug>:Debug>")

set(cpu_source ${PROJECT_SOURCE_DIR}/cpp/bindings/cpu.cpp)
Python_add_library(_cpu MODULE WITH_SOABI ${cpu_source})
target_compile_options(_cpu PRIVATE ${flags_baseline})
install(TARGETS _cpu DESTINATION hybridfit)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/bindings/*.cpp)
list(REMOVE_ITEM binding_sources ${cpu_source})
set_source_files_properties(${parallel_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(variants ${known_variants})
if(HYBRIDFIT_VARIANT)
  set(variants ${HYBRIDFIT_VARIANT})
endif()
foreach(variant IN LISTS variants)
  set(module _core_${variant})
  pybind11_add_module(${module} NO_EXTRAS ${binding_sources})
  set_target_properties(${module} PROPERTIES UNITY_BUILD ON)
  hybridfit_add_core(${module} ${variant} ${HYBRIDFIT_OPENMP})
  target_link_libraries(${module} PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
  target_compile_definitions(${module} PRIVATE HYBRIDFIT_MODULE=${module} HYBRIDFIT_VARIANT="${variant}")
  install(TARGETS ${module} DESTINATION hybridfit)
endforeach()
