spiketrace_module(
  cli
  SOURCES chart.cpp cluster.cpp command.cpp console.cpp deploy.cpp events.cpp history.cpp
          inspect.cpp live.cpp live_source.cpp observe.cpp page.cpp plan.cpp reason.cpp results.cpp
          resume.cpp run_folder.cpp setup.cpp train.cpp
  USES io logic
  LINKS $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# It is mostly library templates that run once, so optimising it only slows the build.
target_compile_options(spiketrace_cli PRIVATE -O0)
target_compile_definitions(spiketrace_cli PRIVATE SPIKETRACE_VERSION="${PROJECT_VERSION}")

add_executable(spiketrace_command main.cpp)
set_target_properties(spiketrace_command PROPERTIES OUTPUT_NAME spiketrace)
target_link_libraries(spiketrace_command PRIVATE spiketrace_cli)

if(MPI_CXX_FOUND)
  target_link_libraries(spiketrace_cli PRIVATE MPI::MPI_CXX)
  target_compile_definitions(spiketrace_cli PRIVATE SPIKETRACE_HAS_MPI)
endif()
