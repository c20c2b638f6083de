spiketrace_test_library(device_cases SOURCES cases.cpp LINKS oracle)
spiketrace_test(gpu SOURCES cache_test.cpp cases_test.cpp device_test.cpp trial_test.cpp
                LINKS device_cases)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::nvrtc AND TARGET CUDA::cuda_driver)
  # It has the driver's name, so the program that links it finds no other.
  add_library(fake_driver SHARED fake_driver.cpp)
  set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_include_directories(fake_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  spiketrace_test(cuda SOURCES cuda_test.cpp USES logic LINKS device_cases fake_driver)
  target_compile_definitions(cuda_test PRIVATE CUDA_STUB="${CUDA_cuda_driver_LIBRARY}")
else()
  message(STATUS "The CUDA toolkit was not found, so the CUDA kernels will not be compiled in tests")
endif()
