# The suffix is that of the Python package which carries Boost. Its headers are enough.
find_path(HYBRIDFIT_BOOST_DIR boost/test/included/unit_test.hpp PATHS ${HYBRIDFIT_FALLBACK_PATH}
          PATH_SUFFIXES cmeel.prefix/include REQUIRED)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${PROJECT_SOURCE_DIR}/cpp/examples)
target_compile_definitions(test_support INTERFACE STORED_MODEL="${PROJECT_SOURCE_DIR}/tests/python/model_v1")
target_link_libraries(test_support INTERFACE hybridfit::hybridfit Threads::Threads)
# The work is done in the library, so optimising the tests would only slow their build.
target_compile_options(test_support INTERFACE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(tests main.cpp allocations.cpp ${test_sources})
target_link_libraries(tests PRIVATE test_support)
target_include_directories(tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_include_directories(tests SYSTEM PRIVATE ${HYBRIDFIT_BOOST_DIR})
target_compile_definitions(tests PRIVATE HYBRIDFIT_THREADS=$<BOOL:${HYBRIDFIT_OPENMP}>)
# The second lets Boost 1.74 compile with libc++.
target_compile_definitions(tests PRIVATE BOOST_ALL_NO_LIB BOOST_NO_CXX98_FUNCTION_BASE=)
set_target_properties(tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_compile_definitions(tests PRIVATE WRAP_MALLOC)
  target_link_options(tests PRIVATE LINKER:--wrap=malloc)
endif()
add_test(NAME cpp COMMAND tests)

if(NOT HYBRIDFIT_SANITIZE)
  # The Python tests compare its table with their own.
  add_executable(replay replay.cpp)
  target_link_libraries(replay PRIVATE test_support)

  foreach(program right_hand_side step)
    add_executable(${program} ${PROJECT_SOURCE_DIR}/benchmarks/${program}.cpp)
    target_link_libraries(${program} PRIVATE hybridfit::hybridfit)
  endforeach()
endif()
