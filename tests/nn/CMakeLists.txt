spiketrace_test(nn SOURCES layers_test.cpp USES learn nn)
