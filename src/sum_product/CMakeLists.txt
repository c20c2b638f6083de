spiketrace_module(
  sum_product
  USES base
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
spiketrace_use_simd(spiketrace_sum_product lanes.cpp)
