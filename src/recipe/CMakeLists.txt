spiketrace_module(
  recipe
  USES data exchange
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
