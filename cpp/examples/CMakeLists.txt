# A project of its own, built against the installed package as any host would be.
cmake_minimum_required(VERSION 3.20...4.1)
project(hybridfit_examples LANGUAGES CXX)

find_package(hybridfit REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/numeric/odeint.hpp)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE hybridfit::hybridfit)

add_executable(reactor reactor.cpp)
target_link_libraries(reactor PRIVATE hybridfit::hybridfit)

if(BOOST_INCLUDE_DIR)
  add_executable(odeint odeint.cpp)
  target_include_directories(odeint SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
  target_link_libraries(odeint PRIVATE hybridfit::hybridfit)
else()
  message(STATUS "Boost was not found, so the odeint example is left out")
endif()
