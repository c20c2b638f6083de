spiketrace_module(
  graph
  USES shape events
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
