spiketrace_test(
  events OPTIMIZED
  SOURCES draws_test.cpp kernels_test.cpp products_test.cpp
  USES events)
spiketrace_use_simd(events_test)
