spiketrace_test(exchange SOURCES checkpoint_test.cpp USES exchange)
