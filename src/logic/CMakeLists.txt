spiketrace_module(logic USES formats backends)
