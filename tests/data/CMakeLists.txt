spiketrace_test(data SOURCES dataset_test.cpp nwb_test.cpp store_test.cpp USES data)
