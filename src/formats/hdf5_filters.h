#pragma once

#include <hdf5.h>

#include <string>

// HDF5 compresses an array's chunks through filters, of which the library has only a few built in.
namespace spiketrace::formats {

/// Lets the library read LZF, Blosc and Zstandard. A filter that it has already is kept.
void register_filters();

/// Refuses an array, called `name`, that was written through a filter which the library lacks.
void require_filters(hid_t array, const std::string& name);

}  // namespace spiketrace::formats
