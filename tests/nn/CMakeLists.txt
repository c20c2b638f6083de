spiketrace_test(
  nn
  SOURCES layers_test.cpp synapses_test.cpp
  USES learn nn)
