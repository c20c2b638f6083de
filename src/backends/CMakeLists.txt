spiketrace_module(
  backends
  SOURCES cpu/assemble.cpp cpu/device.cpp cpu/executable.cpp cpu/left_operand.cpp cpu/machine.cpp
          cpu/map.cpp cpu/memory.cpp cpu/moves.cpp cpu/noise.cpp cpu/products.cpp cpu/sparse.cpp
          cpu/splice.cpp gpu/array.cpp gpu/cuda.cpp gpu/device.cpp gpu/exchange.cpp
          gpu/executable.cpp gpu/fallback.cpp gpu/kernel_cache.cpp gpu/layout.cpp gpu/loops.cpp
          gpu/loops_products.cpp gpu/loops_rows.cpp gpu/loops_sums.cpp gpu/nvrtc.cpp gpu/opencl.cpp
          gpu/opencl_api.cpp gpu/plan.cpp gpu/queue.cpp gpu/shared_library.cpp
  USES runtime)
spiketrace_use_simd(spiketrace_backends cpu/machine.cpp)
target_link_libraries(spiketrace_backends PRIVATE ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:OpenCL::Headers>)

foreach(file prelude.cu prelude.cl rows.cl draws.cl sparse.cl sums.cl)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ gpu/source/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS gpu/source/${file})
endforeach()
configure_file(gpu/sources.h.in generated/backends/gpu/sources.h @ONLY)
target_include_directories(spiketrace_backends PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/generated>)
