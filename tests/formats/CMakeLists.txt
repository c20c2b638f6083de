spiketrace_test(formats SOURCES formats_test.cpp text_test.cpp USES formats)
