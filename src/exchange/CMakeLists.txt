spiketrace_module(
  exchange
  USES formats nn learn
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
