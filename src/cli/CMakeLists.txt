spiketrace_module(
  cli
  USES recipe logic
  LINKS $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(spiketrace_cli PRIVATE SPIKETRACE_VERSION="${PROJECT_VERSION}")

add_executable(spiketrace_command main.cpp)
set_target_properties(spiketrace_command PROPERTIES OUTPUT_NAME spiketrace)
target_link_libraries(spiketrace_command PRIVATE spiketrace_cli)

if(SPIKETRACE_MPI)
  target_compile_definitions(spiketrace_cli PRIVATE SPIKETRACE_HAS_MPI)
endif()
