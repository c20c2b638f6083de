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

add_custom_target(optimized_tests)

# One test program. scripts/test runs them all under the sanitizers, and the OPTIMIZED ones, which
# try the kernels or train at full size, also as they are released.
function(spiketrace_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMIZED" "" "")
  add_executable(${name}_test)
  spiketrace_configure_test(${name}_test ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main)
  if(arg_OPTIMIZED)
    add_dependencies(optimized_tests ${name}_test)
    set(labelled PROPERTIES LABELS optimized)
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST ${labelled})
endfunction()

foreach(module base shape events backends graph compiler nn learn gpu fit logic formats data
               exchange recipe fuzz cli)
  add_subdirectory(${module})
endforeach()
