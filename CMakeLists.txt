cmake_minimum_required(VERSION 3.25)
project(spiketrace VERSION 0.1.0 LANGUAGES C CXX)

option(SPIKETRACE_TESTS "Build the tests" OFF)
option(SPIKETRACE_BENCH "Build the benchmarks" OFF)
option(SPIKETRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/Modules.cmake)

spiketrace_require(Threads libc6-dev)
spiketrace_require(fmt libfmt-dev)
spiketrace_require(hwy libhwy-dev)
spiketrace_require(nlohmann_json nlohmann-json3-dev)

# In dependency order: a module may use only those before it.
foreach(module base shape events graph runtime compiler backends nn learn io cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${module}/CMakeLists.txt)
    add_subdirectory(src/${module})
  endif()
endforeach()

if(SPIKETRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SPIKETRACE_BENCH)
  add_subdirectory(bench)
endif()
