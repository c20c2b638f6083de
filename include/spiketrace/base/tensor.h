#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "spiketrace/base/dtype.h"

namespace spiketrace {

using Dims = std::vector<std::int64_t>;

/// No array may hold more elements than this.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;

/// The product of `dims`. Refuses a negative size, or a product past kMaxElements.
std::int64_t element_count(const Dims& dims);
/// The steps, in elements, between neighbours along each axis of a row-major array.
Dims row_major_strides(const Dims& dims);
/// Such as "[3, 4]".
std::string to_string(const Dims& dims);

/// A read-only view of someone else's array. Strides count elements, and may be zero or negative.
struct TensorView {
  const void* data = nullptr;
  DType dtype = DType::float32;
  Dims dims;
  Dims strides;
};

/// A row-major array in host memory. Copies share their elements; `Tensor(t.view())` copies them.
class Tensor {
 public:
  /// An array of no elements.
  Tensor() = default;
  /// An array of zeros.
  Tensor(DType dtype, Dims dims);
  explicit Tensor(const TensorView& source) : Tensor(source, source.dtype) {}
  /// Converts each element. A value that an integer type cannot hold is refused.
  Tensor(const TensorView& source, DType dtype);

  template <class T>
  static Tensor from(const Dims& dims, const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>(), dims);
    tensor.require_size(values.size());
    T* element = tensor.values<T>().data();
    for (const T value : values) *element++ = value;
    return tensor;
  }
  static Tensor full(const Dims& dims, double value, DType dtype = DType::float64);

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  std::int64_t size() const { return size_; }

  std::span<std::byte> bytes() { return {data_.get(), size_ * size_of(dtype_)}; }
  std::span<const std::byte> bytes() const { return {data_.get(), size_ * size_of(dtype_)}; }

  /// The elements, which must be of type T.
  template <class T>
  std::span<T> values() {
    require_dtype(dtype_of<T>());
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size_)};
  }
  template <class T>
  std::span<const T> values() const {
    return const_cast<Tensor*>(this)->values<T>();
  }
  /// The elements, whatever their type.
  std::vector<double> to_doubles() const;

  /// The same elements, shared, in another shape.
  Tensor reshaped(Dims dims) const;

  TensorView view() const { return {data_.get(), dtype_, dims_, row_major_strides(dims_)}; }
  operator TensorView() const { return view(); }

 private:
  void require_dtype(DType wanted) const;
  void require_size(std::size_t given) const;

  DType dtype_ = DType::float32;
  Dims dims_{0};
  std::int64_t size_ = 0;
  std::shared_ptr<std::byte[]> data_;
};

}  // namespace spiketrace
