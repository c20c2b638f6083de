# The oracle and the models that it is tried on, which the GPU tests use too.
spiketrace_test_library(
  oracle
  SOURCES agreement.cpp evaluator.cpp golden_models.cpp operator_models.cpp oracle.cpp random_models.cpp
  USES learn nn
  LINKS nlohmann_json::nlohmann_json)
set_source_files_properties(evaluator.cpp oracle.cpp PROPERTIES COMPILE_OPTIONS -O2)

spiketrace_test(
  learn
  SOURCES engines_test.cpp golden_test.cpp input_test.cpp lazy_test.cpp listed_input_test.cpp
          optimizer_test.cpp oracle_test.cpp stream_test.cpp tape_test.cpp windows_test.cpp
  LINKS oracle)
spiketrace_use_simd(learn_test)
spiketrace_test(allocation SOURCES allocation_test.cpp USES learn nn)
