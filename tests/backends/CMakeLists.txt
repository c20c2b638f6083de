spiketrace_test(backends SOURCES map_test.cpp operands_test.cpp USES backends)
spiketrace_use_simd(backends_test)
