spiketrace_test(
  learn
  SOURCES evaluator.cpp golden_models.cpp golden_test.cpp input_test.cpp
          operator_models.cpp optimizer_test.cpp oracle.cpp oracle_test.cpp random_models.cpp
          stream_test.cpp
  USES learn nn
  LINKS nlohmann_json::nlohmann_json)
set_source_files_properties(evaluator.cpp oracle.cpp PROPERTIES COMPILE_OPTIONS -O2)
