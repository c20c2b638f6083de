spiketrace_module(runtime USES events sum_product)
