spiketrace_module(
  backends
  SOURCES cpu/assemble.cpp cpu/bit_logic.cpp cpu/descent.cpp cpu/device.cpp cpu/executable.cpp
          cpu/left_operand.cpp cpu/lone_maps.cpp cpu/machine.cpp cpu/map.cpp cpu/memory.cpp
          cpu/moves.cpp cpu/noise.cpp cpu/placement.cpp cpu/products.cpp cpu/sparse.cpp
          cpu/splice.cpp cpu/team.cpp devices.cpp gpu/array.cpp gpu/bit_logic.cpp gpu/cuda.cpp
          gpu/device.cpp gpu/exchange.cpp gpu/executable.cpp gpu/fallback.cpp gpu/kernel_cache.cpp
          gpu/layout.cpp gpu/loops.cpp gpu/loops_products.cpp gpu/loops_rows.cpp gpu/loops_sums.cpp
          gpu/nvrtc.cpp gpu/opencl.cpp gpu/opencl_api.cpp gpu/plan.cpp gpu/queue.cpp
  USES runtime)
spiketrace_use_simd(spiketrace_backends cpu/machine.cpp)
target_link_libraries(spiketrace_backends PRIVATE $<BUILD_INTERFACE:OpenCL::Headers>)

# It includes a kernel's text, whose macros must stay its own.
set_source_files_properties(cpu/bit_logic.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-O3;-Wno-unused-parameter")

file(GLOB kernel_files gpu/source/* bit_logic.cl)
foreach(path ${kernel_files})
  cmake_path(GET path FILENAME file)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ ${path} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(gpu/sources.h.in generated/backends/gpu/sources.h @ONLY)
target_include_directories(spiketrace_backends PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/generated>)
