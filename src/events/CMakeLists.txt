spiketrace_module(events SOURCES kernels.cpp USES base)
spiketrace_use_simd(spiketrace_events kernels.cpp)
