spiketrace_module(
  runtime
  SOURCES device.cpp execution_trace.cpp program.cpp
  USES events)
