spiketrace_module(runtime SOURCES program.cpp USES events)
