spiketrace_test_library(device_cases SOURCES cases.cpp LINKS oracle)
spiketrace_test(gpu SOURCES cache_test.cpp cases_test.cpp circuit_test.cpp device_test.cpp
                            exchange_test.cpp trial_test.cpp
                USES logic LINKS device_cases)

# Oclgrind runs OpenCL in an interpreter that looks for races. It must pass for the usual loader.
find_library(OCLGRIND oclgrind-rt PATH_SUFFIXES oclgrind)
add_executable(oclgrind_test)
spiketrace_configure_test(oclgrind_test SOURCES oclgrind_test.cpp USES logic
                          LINKS device_cases GTest::gmock_main)
set(oclgrind_folder ${PROJECT_BINARY_DIR}/oclgrind)
if(OCLGRIND)
  file(MAKE_DIRECTORY ${oclgrind_folder})
  file(CREATE_LINK ${OCLGRIND} ${oclgrind_folder}/libOpenCL.so.1 SYMBOLIC)
endif()
gtest_discover_tests(oclgrind_test TEST_PREFIX oclgrind. DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${oclgrind_folder})

find_package(CUDAToolkit QUIET)
if(NOT (TARGET CUDA::nvrtc AND TARGET CUDA::cuda_driver))
  message(STATUS "The CUDA toolkit was not found, so the CUDA kernels will not be compiled in tests")
  return()
endif()

# The stand-ins have the names of NVIDIA's libraries, in a folder that can pass for CUDA_HOME.
set(stand_in ${PROJECT_BINARY_DIR}/stand_in)
function(spiketrace_stand_in name file version folder)
  add_library(stand_in_${name} SHARED stand_in/${name}.cpp)
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${file} SOVERSION ${version}
                                                    LIBRARY_OUTPUT_DIRECTORY ${stand_in}/${folder})
  target_include_directories(stand_in_${name} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endfunction()
spiketrace_stand_in(driver cuda 1 driver)
spiketrace_stand_in(nvrtc nvrtc 12 lib64)
configure_file(stand_in/emulator.cuh ${stand_in}/lib64/emulator.cuh COPYONLY)
add_dependencies(gpu_test stand_in_driver stand_in_nvrtc)

spiketrace_test(cuda SOURCES cuda_test.cpp USES logic LINKS device_cases stand_in_driver)
add_dependencies(cuda_test stand_in_nvrtc)
target_compile_definitions(cuda_test PRIVATE CUDA_STUB="${CUDA_cuda_driver_LIBRARY}"
                                             STAND_IN_HOME="${stand_in}")

# The tests of every GPU again, with CUDA's dialect emulated. The sanitizers cannot follow its fibres.
if(NOT SPIKETRACE_SANITIZE)
  add_test(NAME gpu.OnTheStandIn COMMAND gpu_test --gtest_brief=1 --gtest_filter=-Cache.*:Recorded.*)
  set_tests_properties(gpu.OnTheStandIn PROPERTIES TIMEOUT 900 ENVIRONMENT
    "LD_LIBRARY_PATH=${stand_in}/driver;CUDA_HOME=${stand_in};SPIKETRACE_TEST_DEVICE=cuda:0;SPIKETRACE_TIER=quick")
endif()
