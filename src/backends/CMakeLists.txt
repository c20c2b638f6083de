spiketrace_module(backends USES runtime)
spiketrace_use_simd(spiketrace_backends cpu/machine.cpp cpu/delays/loops.cpp cpu/patches/loops.cpp)
target_link_libraries(spiketrace_backends PRIVATE $<BUILD_INTERFACE:OpenCL::Headers>)

# Xbyak, the assembler, is headers alone. Other processors have only the interpreter.
if(SPIKETRACE_X86)
  target_link_libraries(spiketrace_backends PRIVATE $<BUILD_INTERFACE:xbyak::xbyak>)
  target_compile_definitions(spiketrace_backends PRIVATE SPIKETRACE_X86)
else()
  file(GLOB generator_sources cpu/x86/*.cpp)
  list(FILTER generator_sources EXCLUDE REGEX "/absent\\.cpp$")
  set_source_files_properties(${generator_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

# It includes a kernel's text, whose macros must stay its own.
set_source_files_properties(cpu/bit_logic.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-O3;-Wno-unused-parameter")

file(GLOB kernel_files CONFIGURE_DEPENDS gpu/source/* bit_logic.cl)
foreach(path ${kernel_files})
  cmake_path(GET path FILENAME file)
  file(READ ${path} text)
  string(APPEND source_files "{\"${file}\", R\"source(${text})source\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(gpu/sources.h.in generated/backends/gpu/sources.h @ONLY)
target_include_directories(spiketrace_backends PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/generated>)
