add_executable(profile profile.cpp)
target_link_libraries(profile PRIVATE spiketrace_learn spiketrace_nn fmt::fmt)

# floor_reference.py compiles it for the machine at hand. Here it is only checked.
add_library(floor OBJECT floor.cpp)
target_compile_options(floor PRIVATE -fopenmp)
