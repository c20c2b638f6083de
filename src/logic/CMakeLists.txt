spiketrace_module(logic USES formats backends sum_product)
