spiketrace_module(
  base
  SOURCES components.cpp dtype.cpp fail.cpp opcode.cpp random.cpp shared_library.cpp strided.cpp
          tensor.cpp text.cpp thread_pool.cpp
  LINKS Threads::Threads)
target_link_libraries(spiketrace_base PRIVATE ${CMAKE_DL_LIBS})
