include(GoogleTest)

# One test program for one folder of tests/.
function(spiketrace_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM arg_USES PREPEND spiketrace_)
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE SPIKETRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The time goes into the library, so optimising the tests would only slow the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} ${arg_LINKS} fmt::fmt GTest::gmock_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

foreach(module base shape events backends graph compiler nn learn fit io cli)
  add_subdirectory(${module})
endforeach()
