#pragma once

#include "base/fail.h"
#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "bindings/event_batch.h"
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

  /// For a model that takes `input_dims`. Events alone do not tell the learner their shape.
  const Batch& get(const Dims& input_dims) const {
    if (events_ != nullptr && events_->dims != input_dims)
      fail(
          "the events have steps of shape {0}, but the model's input has the shape {1}; read them "
          "with inputs={1}",
          to_string(events_->dims), to_string(input_dims));
    return batch_;
  }

 private:
  Input borrow_input(nb::handle input) {
    if (nb::isinstance<DeviceTensor>(input)) return nb::cast<DeviceTensor>(input);
    if (nb::isinstance<EventBatch>(input)) {
      owner_ = nb::borrow(input);
      events_ = nb::inst_ptr<EventBatch>(input);
      return events_->view();
    }
    return inputs_.emplace(input, "the input").view();
  }

  std::optional<BorrowedArray> inputs_;
  nb::object owner_;
  const EventBatch* events_ = nullptr;
  OptionalArray targets_, mask_;
  Batch batch_;
};

}  // namespace spiketrace::python
