#pragma once

#include <nanobind/ndarray.h>

#include "bindings/bindings.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::python {

nb::object numpy_attribute(const char* name);

/// An object that is made on first use, under the GIL, and kept. Make this a constinit static: an
/// import may release the GIL, and so could deadlock under the lock of a static's initialiser.
class KeptObject {
 public:
  constexpr explicit KeptObject(nb::object (*make)()) : make_(make) {}

  nb::handle get() {
    if (object_ == nullptr) object_ = make_().release().ptr();
    return object_;
  }

 private:
  nb::object (*make_)();
  PyObject* object_ = nullptr;
};

/// A Python array's memory, pinned while this lives. Make and destroy it with the GIL held.
class BorrowedArray {
 public:
  /// Takes whatever `_arrays.as_array` does. Its errors call the array `name`.
  BorrowedArray(nb::handle array, const char* name);
  BorrowedArray(const BorrowedArray&) = delete;
  BorrowedArray& operator=(const BorrowedArray&) = delete;
  ~BorrowedArray() { PyBuffer_Release(&buffer_); }

  const TensorView& view() const { return view_; }

 private:
  friend class OptionalArray;

  bool borrow(nb::handle array);

  Py_buffer buffer_{};
  TensorView view_;
};

/// The same, for an argument that may be None.
class OptionalArray {
 public:
  OptionalArray(nb::handle array, const char* name) {
    if (!array.is_none()) view_ = std::move(array_.emplace(array, name).view_);
  }
  const std::optional<TensorView>& view() const { return view_; }

 private:
  std::optional<BorrowedArray> array_;
  std::optional<TensorView> view_;
};

NamedTensors copy_named(const nb::dict& arrays);

nb::dlpack::dtype dlpack_dtype(DType dtype);

/// Shares the elements.
nb::ndarray<nb::numpy> to_numpy(const Tensor& tensor);
nb::dict to_numpy(const NamedTensors& tensors);

/// A copy for NumPy, or None.
nb::object copied_or_none(const std::optional<TensorView>& view);

/// Copies them.
template <class T>
nb::ndarray<nb::numpy> to_numpy(const std::vector<T>& list) {
  return to_numpy(Tensor::from({std::ssize(list)}, list));
}

}  // namespace spiketrace::python
