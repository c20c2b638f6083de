spiketrace_test(events SOURCES kernels_test.cpp USES events)
spiketrace_use_simd(events_test)
