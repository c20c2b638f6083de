#pragma once

#include <cstdint>
#include <filesystem>

#include "formats/file.h"
#include "spiketrace/base/tensor.h"

// MNIST's format: two zeros, a byte for the type, one for the number of axes, each size in 32 bits,
// and then the elements in row-major order. All numbers are big-endian.
namespace spiketrace::formats {

/// Those first bytes could begin a recording too, so the file must also be as long as it says, or
/// have "idx" in its name.
bool is_idx(const InputFile& file);

class IdxFile {
 public:
  /// Refuses a file that does not hold just what it claims.
  explicit IdxFile(const std::filesystem::path& path);

  const Dims& dims() const { return dims_; }
  Tensor read() const { return read_elements(0, dims_); }
  /// Entry `index` along the first axis.
  Tensor read_row(std::int64_t index) const;

 private:
  Tensor read_elements(std::int64_t first, const Dims& shape) const;

  InputFile file_;
  DType dtype_;
  Dims dims_;
};

}  // namespace spiketrace::formats
