#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <type_traits>
#include <vector>

#include "backends/gpu/driver.h"
#include "base/platform.h"
#include "base/shared_library.h"

// OpenCL's calls, found at run time, and its devices.
namespace spiketrace::gpu::opencl {

struct Api {
  SharedLibrary library{{library_file("OpenCL", "1")},
                        "install ocl-icd-libopencl1 and your GPU's OpenCL driver, or "
                        "pocl-opencl-icd to run on the CPU"};
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define SPIKETRACE_FIND(symbol) \
  std::add_pointer_t<decltype(::symbol)> symbol = library.find<decltype(::symbol)>(#symbol)
  // NOLINTEND(bugprone-macro-parentheses)
  SPIKETRACE_FIND(clGetPlatformIDs);
  SPIKETRACE_FIND(clGetDeviceIDs);
  SPIKETRACE_FIND(clGetDeviceInfo);
  SPIKETRACE_FIND(clCreateContext);
  SPIKETRACE_FIND(clCreateCommandQueue);
  SPIKETRACE_FIND(clReleaseCommandQueue);
  SPIKETRACE_FIND(clFlush);
  SPIKETRACE_FIND(clFinish);
  SPIKETRACE_FIND(clCreateBuffer);
  SPIKETRACE_FIND(clReleaseMemObject);
  SPIKETRACE_FIND(clEnqueueFillBuffer);
  SPIKETRACE_FIND(clEnqueueCopyBuffer);
  SPIKETRACE_FIND(clEnqueueMapBuffer);
  SPIKETRACE_FIND(clEnqueueUnmapMemObject);
  SPIKETRACE_FIND(clEnqueueBarrierWithWaitList);
  SPIKETRACE_FIND(clEnqueueWriteBuffer);
  SPIKETRACE_FIND(clEnqueueReadBuffer);
  SPIKETRACE_FIND(clCreateProgramWithSource);
  SPIKETRACE_FIND(clCreateProgramWithBinary);
  SPIKETRACE_FIND(clBuildProgram);
  SPIKETRACE_FIND(clGetProgramBuildInfo);
  SPIKETRACE_FIND(clGetProgramInfo);
  SPIKETRACE_FIND(clReleaseProgram);
  SPIKETRACE_FIND(clCreateKernel);
  SPIKETRACE_FIND(clReleaseKernel);
  SPIKETRACE_FIND(clGetKernelWorkGroupInfo);
  SPIKETRACE_FIND(clSetKernelArg);
  SPIKETRACE_FIND(clEnqueueNDRangeKernel);
  SPIKETRACE_FIND(clGetEventProfilingInfo);
  SPIKETRACE_FIND(clReleaseEvent);
#undef SPIKETRACE_FIND
};

const Api& api();
void require(cl_int status, const char* action);

struct FoundDevice {
  cl_device_id id;
  DriverInfo info;
};

/// Those that can run the kernels, GPUs first.
const std::vector<FoundDevice>& devices();
/// One for the process, so that learners can pass arrays to each other.
cl_context context_of(cl_device_id device);

/// Reads text with one of the clGet...Info calls, whose leading arguments are given.
template <class Call, class... Leading>
std::string read_text(Call call, Leading... leading) {
  std::size_t size = 0;
  require(call(leading..., 0, nullptr, &size), "answer a question");
  std::vector<char> text(size + 1);
  require(call(leading..., size, text.data(), nullptr), "answer a question");
  return text.data();
}

}  // namespace spiketrace::gpu::opencl
