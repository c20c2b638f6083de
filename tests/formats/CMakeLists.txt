spiketrace_test(formats SOURCES formats_test.cpp USES formats)
