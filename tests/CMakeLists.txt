include(GoogleTest)

function(spiketrace_configure_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM arg_USES PREPEND spiketrace_)
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE SPIKETRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The time goes into the library, so optimising the tests would only slow the build.
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_LINKS} fmt::fmt GTest::gmock)
endfunction()

# What several test programs share.
function(spiketrace_test_library name)
  add_library(${name} STATIC)
  spiketrace_configure_test(${name} ${ARGN})
endfunction()

# One test program. Its tests declare their own tiers: see support/tier.h.
function(spiketrace_test name)
  add_executable(${name}_test)
  spiketrace_configure_test(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

set(folders base shape events backends graph compiler nn learn)
if(NOT SPIKETRACE_CORE_ONLY)
  list(APPEND folders layout gpu fit logic formats data exchange recipe fuzz cli)
endif()
foreach(module ${folders})
  add_subdirectory(${module})
endforeach()
