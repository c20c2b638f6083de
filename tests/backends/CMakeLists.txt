spiketrace_test(backends OPTIMIZED SOURCES map_test.cpp USES backends)
spiketrace_use_simd(backends_test)
