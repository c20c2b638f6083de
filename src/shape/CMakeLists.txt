spiketrace_module(
  shape
  SOURCES conditions.cpp division.cpp formula.cpp linear_system.cpp parse.cpp polynomial.cpp
          print.cpp prover.cpp tracing_bool.cpp tracing_int.cpp tracing_shape.cpp
  USES base)
