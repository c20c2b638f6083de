set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Multiply-adds are fused only where the code says so, which keeps results repeatable.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -fno-semantic-interposition)
if(SPIKETRACE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Without optimisation, fake stacks are slow and misalign AVX-512 arguments. The drivers'
    # functions are declared with int for their enumerations.
    add_compile_options(-fsanitize-address-use-after-return=never -fno-sanitize=function)
  endif()
endif()

if(SPIKETRACE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Makes the build fail if a module includes a header that it may not use.
function(spiketrace_check_includes name uses)
  set(reachable ${uses})
  foreach(used ${uses})
    get_target_property(further spiketrace_${used} SPIKETRACE_REACHABLE)
    list(APPEND reachable ${further})
  endforeach()
  list(REMOVE_DUPLICATES reachable)
  set_property(TARGET spiketrace_${name} PROPERTY SPIKETRACE_REACHABLE "${reachable}")
  list(JOIN reachable , reachable)
  add_custom_command(
    TARGET spiketrace_${name} PRE_LINK
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DMODULE=${name} -DUSES=${reachable} -P
            ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    VERBATIM)
endfunction()

# One static library of all the sources in one folder of src/. USES names the modules it may include.
function(spiketrace_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(spiketrace_${name} STATIC ${sources})
  spiketrace_check_includes(${name} "${arg_USES}")
  list(TRANSFORM arg_USES PREPEND spiketrace_)
  target_compile_features(spiketrace_${name} PUBLIC cxx_std_20)
  target_include_directories(
    spiketrace_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(spiketrace_${name} PUBLIC ${arg_USES} PRIVATE fmt::fmt ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY SPIKETRACE_MODULES spiketrace_${name})
endfunction()

# Compiles the named files of a target once for each instruction set. They keep vectors in arrays,
# which rules out the sets whose vectors have no fixed size.
function(spiketrace_use_simd target)
  target_link_libraries(${target} PRIVATE hwy::hwy)
  # Highway includes these files again by name, so they cannot be merged with others.
  set_property(SOURCE ${ARGN} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(
    ${target}
    PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endfunction()
