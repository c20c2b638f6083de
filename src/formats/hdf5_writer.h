#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "spiketrace/base/tensor.h"

namespace spiketrace::formats {

class Hdf5Handle;

/// Builds an HDF5 file in memory. Groups are made as paths need them.
class Hdf5Writer {
 public:
  Hdf5Writer();

  /// Integers are stored as int64.
  void add(const std::string& path, const Tensor& array);
  void add(const std::string& path, const std::vector<std::string>& texts, const Dims& dims);
  void add(const std::string& path, const std::string& text) { add(path, {text}, {}); }

  std::string bytes() const;

 private:
  void add(const std::string& path, std::int64_t type, const Dims& dims, const void* data);

  std::shared_ptr<Hdf5Handle> file_;
};

}  // namespace spiketrace::formats
