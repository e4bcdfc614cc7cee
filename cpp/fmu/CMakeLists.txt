# The binary that `hybridfit export` puts in every FMU: baseline code, with no threads.

include(CheckLinkerFlag)

add_library(_fmu_binary MODULE binary.cpp)
# The parts that it shares with the sources in an FMU.
target_include_directories(_fmu_binary PRIVATE ${PROJECT_SOURCE_DIR}/python/hybridfit/_export/fmu)
hybridfit_add_core(_fmu_binary baseline FALSE)
# Named like an extension module, so that Python finds it wherever it is installed.
set_target_properties(_fmu_binary PROPERTIES PREFIX "" SUFFIX .so)
if(WIN32)
  set_target_properties(_fmu_binary PROPERTIES SUFFIX .pyd)
  if(MINGW) # extension.cmake does the same for MSVC
    target_link_options(_fmu_binary PRIVATE -static)
  endif()
elseif(APPLE)
  target_link_options(_fmu_binary PRIVATE LINKER:-dead_strip)
else()
  target_link_options(_fmu_binary PRIVATE LINKER:--gc-sections,--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # Simulation tools often bring an older C++ library of their own.
  check_linker_flag(CXX "-static-libstdc++;-static-libgcc" HYBRIDFIT_STATIC_RUNTIME)
  if(HYBRIDFIT_STATIC_RUNTIME)
    target_link_options(_fmu_binary PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()
install(TARGETS _fmu_binary DESTINATION hybridfit)
