add_executable(profile profile.cpp)
target_link_libraries(profile PRIVATE spiketrace_learn spiketrace_nn fmt::fmt)
