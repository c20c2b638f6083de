add_executable(profile profile.cpp)
target_link_libraries(profile PRIVATE spiketrace_learn spiketrace_nn fmt::fmt)

# floor_reference.py compiles these for the machine at hand. Here they are only checked.
foreach(model adaptive lif lif_stream resonator)
  add_library(floor_${model} OBJECT floors/${model}.cpp)
  target_compile_options(floor_${model} PRIVATE -fopenmp)
endforeach()
