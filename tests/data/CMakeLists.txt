spiketrace_test(data SOURCES dataset_test.cpp USES data)
