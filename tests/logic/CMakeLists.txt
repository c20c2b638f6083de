spiketrace_test(logic
  SOURCES circuit_test.cpp golden_test.cpp trace_test.cpp
  USES logic
  LINKS nlohmann_json::nlohmann_json)
