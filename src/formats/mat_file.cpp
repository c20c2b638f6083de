#include "formats/mat_file.h"

#include <algorithm>

#include "formats/hdf5_file.h"
#include "formats/mat5_check.h"

namespace spiketrace::formats {

std::int64_t MatValue::size() const {
  // A file may claim any shape.
  double count = 1;
  for (const std::int64_t length : dims) count = std::clamp(count * length, 0.0, 0x1p52);
  return static_cast<std::int64_t>(count);
}

std::span<const MatValue> MatValue::fields(std::int64_t index) const {
  const std::size_t count = parts.size() / size();
  return std::span(parts).subspan(index * count, count);
}

bool is_mat(const InputFile& file) {
  const std::string head = file.head(kMatHeaderBytes);
  return head.starts_with("MATLAB ") && head.size() == kMatHeaderBytes &&
         (head.ends_with("IM") || head.ends_with("MI"));
}

std::vector<MatValue> read_mat(const std::filesystem::path& path) {
  const InputFile file(path);
  return is_hdf5(file) ? read_mat73(file) : read_mat5(file);
}

}  // namespace spiketrace::formats
