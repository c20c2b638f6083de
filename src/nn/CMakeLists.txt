spiketrace_module(nn USES graph)
