spiketrace_module(
  learn
  USES compiler backends sum_product
  LINKS $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
spiketrace_use_simd(spiketrace_learn event_check.cpp factored/kernels.cpp)
