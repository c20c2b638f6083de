# Finds every dependency, and names all that are missing in one command that installs them.

set(missing_libraries "")
set(missing_packages "")
macro(spiketrace_require library debian_package)
  find_package(${library} QUIET ${ARGN})
  if(NOT ${library}_FOUND)
    string(APPEND missing_libraries " ${library}")
    string(APPEND missing_packages " ${debian_package}")
  endif()
endmacro()

spiketrace_require(Threads libc6-dev)
spiketrace_require(fmt libfmt-dev)
spiketrace_require(hwy libhwy-dev)
spiketrace_require(nlohmann_json nlohmann-json3-dev)
spiketrace_require(HDF5 libhdf5-dev COMPONENTS C)
spiketrace_require(tomlplusplus libtomlplusplus-dev)
spiketrace_require(OpenCLHeaders opencl-c-headers)
spiketrace_require(CLI11 libcli11-dev)
if(SPIKETRACE_TESTS)
  spiketrace_require(GTest "libgtest-dev libgmock-dev")
endif()

if(missing_libraries)
  # An indented line is not wrapped, so the command can be copied.
  message(FATAL_ERROR "spiketrace needs libraries that were not found:${missing_libraries}\n"
                      "On Debian or Ubuntu:\n  sudo apt-get install${missing_packages}")
endif()
