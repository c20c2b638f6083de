spiketrace_module(compiler USES graph runtime)
