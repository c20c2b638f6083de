# The command, the headers, and the library as spiketrace::spiketrace for find_package(spiketrace).

include(CMakePackageConfigHelpers)

add_library(spiketrace INTERFACE)
add_library(spiketrace::spiketrace ALIAS spiketrace)
target_link_libraries(spiketrace INTERFACE spiketrace_data spiketrace_exchange spiketrace_logic)

get_property(modules GLOBAL PROPERTY SPIKETRACE_MODULES)
list(REMOVE_ITEM modules spiketrace_recipe spiketrace_cli)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spiketrace)

install(TARGETS spiketrace_command)
install(TARGETS spiketrace ${modules} EXPORT spiketraceTargets)
install(DIRECTORY include/spiketrace TYPE INCLUDE)
install(EXPORT spiketraceTargets NAMESPACE spiketrace:: DESTINATION ${package_folder})
write_basic_package_version_file(spiketraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/spiketraceConfig.cmake ${PROJECT_BINARY_DIR}/spiketraceConfigVersion.cmake
        DESTINATION ${package_folder})
