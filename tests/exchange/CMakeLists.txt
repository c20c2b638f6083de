spiketrace_test(exchange SOURCES c_source_test.cpp checkpoint_test.cpp USES exchange)
