spiketrace_test(
  data
  SOURCES dataset_test.cpp nwb_test.cpp spike_kernels_test.cpp store_test.cpp
  USES data)
spiketrace_use_simd(data_test)
