spiketrace_module(
  events
  SOURCES activity.cpp binary.cpp compact_binary.cpp connectivity.cpp kernels.cpp packed_rows.cpp
          products.cpp sparse.cpp wiring.cpp
  USES base)
spiketrace_use_simd(spiketrace_events kernels.cpp)
