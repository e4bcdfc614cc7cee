# The static library hybridfit::hybridfit and its CMake package. It uses standard threads, so that no host needs
# OpenMP.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(library_variant baseline)
if(HYBRIDFIT_VARIANT)
  set(library_variant ${HYBRIDFIT_VARIANT})
endif()

file(GLOB plugin_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/plugins/*.cpp)
add_library(hybridfit STATIC ${plugin_sources})
add_library(hybridfit::hybridfit ALIAS hybridfit)
hybridfit_add_core(hybridfit ${library_variant} ${HYBRIDFIT_OPENMP})
target_compile_features(hybridfit PUBLIC cxx_std_20)
target_include_directories(hybridfit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hybridfit)
configure_file(${CMAKE_CURRENT_LIST_DIR}/hybridfitConfig.cmake.in hybridfitConfig.cmake @ONLY)
write_basic_package_version_file(hybridfitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS hybridfit EXPORT hybridfitTargets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cpp/include/ TYPE INCLUDE)
install(EXPORT hybridfitTargets NAMESPACE hybridfit:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/hybridfitConfig.cmake ${PROJECT_BINARY_DIR}/hybridfitConfigVersion.cmake
        DESTINATION ${package_folder})
