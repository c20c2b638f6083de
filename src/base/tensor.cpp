#include "spiketrace/base/tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "base/platform.h"
#include "base/strided.h"

namespace spiketrace {

std::int64_t element_count(const Dims& dims) {
  // Empty axes are left out of the bound, so that the strides of an empty array cannot overflow.
  std::int64_t bound = 1;
  bool empty = false;
  for (const std::int64_t size : dims) {
    if (size < 0) fail("the shape {} has a negative size; sizes count elements", to_string(dims));
    empty = empty || size == 0;
    if (__builtin_mul_overflow(bound, std::max<std::int64_t>(size, 1), &bound) ||
        bound > kMaxElements) {
      fail("the shape {} holds more than {} elements, the limit for one array; split it",
           to_string(dims), kMaxElements);
    }
  }
  return empty ? 0 : bound;
}

Dims row_major_strides(const Dims& dims) {
  element_count(dims);
  Dims strides(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  }
  return strides;
}

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (const std::int64_t size : dims) text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + "]";
}

Tensor::Tensor(DType dtype, Dims dims)
    : dtype_(dtype),
      dims_(std::move(dims)),
      size_(element_count(dims_)),
      data_(new std::byte[size_ * size_of(dtype)]) {
  prefer_huge_pages(data_.get(), bytes().size());
  std::memset(data_.get(), 0, bytes().size());
}

Tensor::Tensor(const TensorView& source, DType dtype) : Tensor(dtype, source.dims) {
  if (dtype == source.dtype && dtype != DType::boolean && size_ > 0 &&
      source.strides == row_major_strides(dims_)) {
    std::memcpy(data_.get(), source.data, bytes().size());
  } else {
    convert(source, dtype, data_.get());
  }
}

Tensor Tensor::full(const Dims& dims, double value, DType dtype) {
  return {{&value, DType::float64, dims, Dims(dims.size(), 0)}, dtype};
}

std::vector<double> Tensor::to_doubles() const {
  std::vector<double> result(size_);
  convert(view(), DType::float64, result.data());
  return result;
}

Tensor Tensor::reshaped(Dims dims) const {
  require_size(element_count(dims));
  Tensor result = *this;
  result.dims_ = std::move(dims);
  return result;
}

void Tensor::require_dtype(DType wanted) const {
  if (wanted != dtype_) {
    fail<TypeError>("a tensor of {} was read as {}; convert it with Tensor(view, dtype)",
                    to_string(dtype_), to_string(wanted));
  }
}

void Tensor::require_size(std::size_t given) const {
  if (std::cmp_not_equal(given, size_)) {
    fail("a tensor of shape {} needs {} values, but got {}", to_string(dims_), size_, given);
  }
}

}  // namespace spiketrace
