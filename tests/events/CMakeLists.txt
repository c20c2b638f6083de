spiketrace_test(
  events
  SOURCES draws_test.cpp kernels_test.cpp products_test.cpp
  USES events)
spiketrace_use_simd(events_test)
