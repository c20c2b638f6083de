spiketrace_module(shape USES base)
