spiketrace_test(
  cli
  SOURCES errors_test.cpp examples_test.cpp program.cpp reason_test.cpp resume_test.cpp
          train_test.cpp
  USES recipe
  LINKS nlohmann_json::nlohmann_json)
add_dependencies(cli_test spiketrace_command)
target_compile_definitions(cli_test PRIVATE SPIKETRACE_COMMAND="$<TARGET_FILE:spiketrace_command>")
