spiketrace_module(events USES base)
spiketrace_use_simd(spiketrace_events kernels/kernels.cpp)
