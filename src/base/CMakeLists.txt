spiketrace_module(base LINKS Threads::Threads)
target_link_libraries(spiketrace_base PRIVATE ${CMAKE_DL_LIBS})
