spiketrace_module(
  base
  SOURCES dtype.cpp fail.cpp random.cpp strided.cpp tensor.cpp text.cpp
  LINKS Threads::Threads)
