spiketrace_test(base SOURCES fork_test.cpp platform_test.cpp random_test.cpp tensor_test.cpp thread_pool_test.cpp USES base)
