find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS arrays.cpp data.cpp
                    dataset_reader.cpp events.cpp export.cpp
                    gpu_arrays.cpp layers.cpp learner.cpp logic.cpp module.cpp recipe.cpp
                    report.cpp shapes.cpp steps.cpp tracing.cpp training.cpp)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/python)
target_compile_definitions(_core PRIVATE SPIKETRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE spiketrace_cli fmt::fmt)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
install(TARGETS _core LIBRARY DESTINATION spiketrace COMPONENT python EXCLUDE_FROM_ALL)
