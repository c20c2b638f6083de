#pragma once

#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::python {

/// Python's (inputs, targets, mask, per_step).
class BorrowedBatch {
 public:
  explicit BorrowedBatch(const nb::tuple& parts)
      : targets_(parts[1], "the targets"),
        mask_(parts[2], "the mask"),
        batch_{borrow_input(parts[0]), targets_.view(), mask_.view(),
               nb::cast<std::optional<bool>>(parts[3])} {}

  const Batch& get() const { return batch_; }

 private:
  Input borrow_input(nb::handle input) {
    if (nb::isinstance<DeviceTensor>(input)) return nb::cast<DeviceTensor>(input);
    return inputs_.emplace(input, "the input").view();
  }

  std::optional<BorrowedArray> inputs_;
  OptionalArray targets_, mask_;
  Batch batch_;
};

}  // namespace spiketrace::python
