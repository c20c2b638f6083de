spiketrace_module(
  nn
  SOURCES layers.cpp leak.cpp losses.cpp neurons.cpp synapses.cpp
  USES graph)
