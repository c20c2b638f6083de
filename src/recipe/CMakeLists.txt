spiketrace_module(
  recipe
  USES data exchange logic
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
