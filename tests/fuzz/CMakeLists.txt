if(NOT SPIKETRACE_FUZZ)
  spiketrace_test(
    fuzz
    SOURCES mutation_test.cpp targets.cpp
    USES recipe logic)
  return()
endif()

add_library(fuzz_targets OBJECT targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_targets PRIVATE SPIKETRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC spiketrace_recipe spiketrace_logic fmt::fmt)
foreach(target recording ecf table dataset checkpoint config logic)
  add_executable(fuzz_${target} entry.cpp)
  target_compile_definitions(fuzz_${target} PRIVATE SPIKETRACE_FUZZ_TARGET="${target}")
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${target} PRIVATE fuzz_targets)
endforeach()
