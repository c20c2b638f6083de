spiketrace_test(
  learn
  SOURCES evaluator.cpp golden_models.cpp golden_test.cpp oracle.cpp oracle_test.cpp random_models.cpp
  USES learn nn
  LINKS nlohmann_json::nlohmann_json)
