#include "formats/hdf5_writer.h"

#include <fmt/format.h>

#include "formats/hdf5_handle.h"

namespace spiketrace::formats {

Hdf5Writer::Hdf5Writer() {
  const std::string name = fmt::format("memory at {}", static_cast<void*>(this));
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), name);
  checked(H5Pset_fapl_core(access, 1 << 20, false), name);
  file_ = std::make_shared<Hdf5Handle>(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access),
                                       name);
}

void Hdf5Writer::add(const std::string& path, std::int64_t type, const Dims& dims,
                     const void* data) {
  const std::vector<hsize_t> sizes(dims.begin(), dims.end());
  const Hdf5Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr),
                         path);
  const Hdf5Handle links(H5Pcreate(H5P_LINK_CREATE), path);
  checked(H5Pset_create_intermediate_group(links, 1), path);
  const Hdf5Handle array(
      H5Dcreate2(*file_, path.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT), path);
  checked(H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), path);
}

void Hdf5Writer::add(const std::string& path, const Tensor& array) {
  const Tensor stored = is_float(array.dtype()) ? array : Tensor(array, DType::int64);
  const hid_t real = array.dtype() == DType::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  add(path, is_float(array.dtype()) ? real : H5T_NATIVE_INT64, array.dims(), stored.bytes().data());
}

void Hdf5Writer::add(const std::string& path, const std::vector<std::string>& texts,
                     const Dims& dims) {
  const Hdf5Handle type(H5Tcopy(H5T_C_S1), path);
  checked(H5Tset_size(type, H5T_VARIABLE), path);
  checked(H5Tset_cset(type, H5T_CSET_UTF8), path);
  std::vector<const char*> starts;
  for (const std::string& text : texts) starts.push_back(text.c_str());
  add(path, type, dims, static_cast<const void*>(starts.data()));
}

std::string Hdf5Writer::bytes() const {
  const std::string name = "the file in memory";
  checked(H5Fflush(*file_, H5F_SCOPE_GLOBAL), name);
  std::string image(checked(H5Fget_file_image(*file_, nullptr, 0), name), '\0');
  checked(H5Fget_file_image(*file_, image.data(), image.size()), name);
  return image;
}

}  // namespace spiketrace::formats
