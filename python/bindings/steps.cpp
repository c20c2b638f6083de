// A step may take only a microsecond or two, so these calls make as few Python objects as they can.
// Each returns (loss, weight, outputs, the Result if it holds more than those).

#include "bindings/steps.h"

#include <cstring>
#include <utility>

#include "bindings/arrays.h"

namespace spiketrace::python {
namespace {

/// A copy. For a few numbers that is several times as fast as sharing them.
nb::object copy_to_numpy(const Tensor& values) {
  static constinit KeptObject empty([] { return numpy_attribute("empty"); });
  static constinit KeptObject float32([] { return numpy_attribute("dtype")("float32"); });
  static constinit KeptObject float64([] { return numpy_attribute("dtype")("float64"); });
  const nb::object shape = nb::steal(PyTuple_New(std::ssize(values.dims())));
  for (std::size_t axis = 0; axis < values.dims().size(); ++axis)
    PyTuple_SetItem(shape.ptr(), axis, nb::int_(values.dims()[axis]).release().ptr());
  const nb::handle dtype = values.dtype() == DType::float32 ? float32.get() : float64.get();
  nb::object array = empty.get()(shape, dtype);
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  if (buffer.len > 0) std::memcpy(buffer.buf, values.bytes().data(), buffer.len);
  PyBuffer_Release(&buffer);
  return array;
}

nb::tuple to_parts(Result& result) {
  const nb::object outputs = copy_to_numpy(result.outputs);
  const double loss = result.loss;
  const double weight = result.weight;
  const bool has_more = !result.grads.empty() || !result.recorded.empty();
  return nb::make_tuple(loss, weight, outputs,
                        has_more ? nb::cast(std::exchange(result, {})) : nb::none());
}

std::vector<std::string> names_in(nb::handle names) {
  return names.is_none() ? std::vector<std::string>() : nb::cast<std::vector<std::string>>(names);
}

nb::tuple step(SharedLearner& self, nb::handle input, nb::handle target, nb::handle mask,
               nb::handle record, bool training) {
  thread_local Result result;
  const BorrowedArray x(input, "the input");
  const OptionalArray y(target, "the target");
  const OptionalArray weights(mask, "the mask");
  const StepOptions options{weights.view(), names_in(record), training};
  self.use([&](Learner& learner) { learner.step(x.view(), y.view(), options, result); });
  return to_parts(result);
}

nb::tuple predict(SharedLearner& self, nb::handle input, std::int64_t max_delay, nb::handle record,
                  bool training) {
  const BorrowedArray x(input, "the input");
  const PredictOptions options{max_delay, names_in(record), training};
  Result result = self.use([&](Learner& learner) { return learner.predict(x.view(), options); });
  return to_parts(result);
}

nb::tuple learn(SharedLearner& self, nb::handle target, std::int64_t delay, nb::handle mask) {
  const BorrowedArray y(target, "the target");
  const OptionalArray weights(mask, "the mask");
  Result result =
      self.use([&](Learner& learner) { return learner.learn(y.view(), delay, weights.view()); });
  return to_parts(result);
}

}  // namespace

void bind_steps(nb::class_<SharedLearner>& type) {
  const auto none = nb::arg().none();
  type.def("step", step, none, none, none, none, nb::arg())
      .def("predict", predict, none, nb::arg(), none, nb::arg())
      .def("learn", learn, none, nb::arg(), none);
}

}  // namespace spiketrace::python
