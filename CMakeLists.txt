cmake_minimum_required(VERSION 3.25)
project(spiketrace VERSION 0.1.0 LANGUAGES C CXX)

option(SPIKETRACE_TESTS "Build the tests" OFF)
option(SPIKETRACE_BENCH "Build the benchmarks" OFF)
option(SPIKETRACE_PYTHON "Build the Python extension" OFF)
option(SPIKETRACE_MPI "Train under mpirun, if MPI is installed" ON)
option(SPIKETRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SPIKETRACE_FUZZ "Build the libFuzzer targets, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

# In dependency order: a module may use only those before it.
foreach(module base formats shape events graph runtime compiler backends nn learn logic data exchange
               recipe cli)
  add_subdirectory(src/${module})
endforeach()

include(cmake/Install.cmake)

if(SPIKETRACE_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(SPIKETRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(example EXCLUDE_FROM_ALL examples/cpp/example.cpp)
  target_link_libraries(example PRIVATE spiketrace::spiketrace)
endif()
if(SPIKETRACE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(SPIKETRACE_BENCH)
  add_subdirectory(bench)
endif()
