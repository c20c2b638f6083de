spiketrace_test(compiler SOURCES passes_test.cpp report_test.cpp USES learn nn)
