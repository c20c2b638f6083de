spiketrace_module(
  nn
  SOURCES cells.cpp layers.cpp leak.cpp linear.cpp losses.cpp neurons.cpp regularizers.cpp
          synapses.cpp
  USES graph)
