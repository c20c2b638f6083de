spiketrace_test(
  nn
  SOURCES delays_test.cpp layers_test.cpp synapses_test.cpp
  USES learn nn)
spiketrace_use_simd(nn_test)
