spiketrace_test(backends SOURCES bounds_test.cpp generated_code_test.cpp map_test.cpp opcode_test.cpp operands_test.cpp
                USES backends)
spiketrace_use_simd(backends_test)
