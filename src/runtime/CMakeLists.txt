spiketrace_module(runtime USES events)
