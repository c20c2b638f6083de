spiketrace_test(
  shape
  SOURCES conditions_test.cpp golden_test.cpp property_test.cpp tracing_int_test.cpp
          tracing_shape_test.cpp
  USES shape
  LINKS nlohmann_json::nlohmann_json)
