spiketrace_test(
  io
  SOURCES checkpoint_test.cpp dataset_test.cpp formats_test.cpp recipe_test.cpp
  USES io)
