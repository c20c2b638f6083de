spiketrace_module(
  backends
  SOURCES cpu/assemble.cpp cpu/device.cpp cpu/executable.cpp cpu/left_operand.cpp cpu/machine.cpp
          cpu/map.cpp cpu/memory.cpp cpu/moves.cpp cpu/noise.cpp cpu/products.cpp cpu/sparse.cpp
          cpu/splice.cpp
  USES runtime)
spiketrace_use_simd(spiketrace_backends cpu/machine.cpp)
