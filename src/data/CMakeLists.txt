spiketrace_module(data USES formats learn)
