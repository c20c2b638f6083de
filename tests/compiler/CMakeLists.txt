spiketrace_test(compiler SOURCES report_test.cpp USES learn nn)
