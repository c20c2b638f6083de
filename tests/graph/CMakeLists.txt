spiketrace_test(graph SOURCES array_test.cpp control_flow_test.cpp saved_step_test.cpp USES learn)
