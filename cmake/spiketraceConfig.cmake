include(CMakeFindDependencyMacro)

enable_language(C) # CMake finds HDF5 by compiling C.
find_dependency(Threads)
find_dependency(fmt)
find_dependency(hwy)
find_dependency(HDF5 COMPONENTS C)
find_dependency(tomlplusplus)
find_dependency(PkgConfig)
foreach(library blosc icu-uc liblz4 liblzf libzip libzstd matio sndfile zlib)
  pkg_check_modules(${library} REQUIRED QUIET IMPORTED_TARGET ${library})
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/spiketraceTargets.cmake)
