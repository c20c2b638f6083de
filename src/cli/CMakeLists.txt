spiketrace_require(CLI11 libcli11-dev)

spiketrace_module(
  cli
  SOURCES command.cpp
          console.cpp
          inspect.cpp
          plan.cpp
          results.cpp
          resume.cpp
          run_folder.cpp
          setup.cpp
          train.cpp
  USES io
  LINKS $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# These two are mostly library templates that run once, so optimising them only slows the build.
set_source_files_properties(command.cpp results.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS
                                                   SPIKETRACE_VERSION="${PROJECT_VERSION}")

add_executable(spiketrace_command main.cpp)
set_target_properties(spiketrace_command PROPERTIES OUTPUT_NAME spiketrace)
target_link_libraries(spiketrace_command PRIVATE spiketrace_cli)
