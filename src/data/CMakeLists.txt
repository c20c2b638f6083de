spiketrace_module(data USES formats learn)
spiketrace_use_simd(spiketrace_data spike_kernels.cpp)
# The cochlea's square roots are vectorised only if they need not set errno.
target_compile_options(spiketrace_data PRIVATE -fno-math-errno)
