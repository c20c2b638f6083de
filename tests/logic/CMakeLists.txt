spiketrace_test(logic SOURCES golden_test.cpp trace_test.cpp USES logic LINKS nlohmann_json::nlohmann_json)
