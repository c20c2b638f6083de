spiketrace_module(
  base
  SOURCES dtype.cpp fail.cpp opcode.cpp random.cpp strided.cpp tensor.cpp text.cpp thread_pool.cpp
  LINKS Threads::Threads)
