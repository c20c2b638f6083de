#include "bindings/bindings.h"
#include "spiketrace/shape/tracing_shape.h"

namespace spiketrace::python {

void bind_shapes(nb::module_& module) {
  using Size = const TracingInt&;
  using Condition = const TracingBool&;
  using Sizes = const std::vector<TracingInt>&;

  nb::class_<TracingBool>(module, "Condition")
      .def(nb::init<bool>())
      .def(nb::init<const std::string&>())
      .def("is_static", &TracingBool::is_static)
      .def("text", &TracingBool::str)
      .def("decide", &TracingBool::decide)
      .def("holds", [](Condition a) { return static_cast<bool>(a); })
      .def("evaluate", &TracingBool::evaluate)
      .def("negated", [](Condition a) { return !a; })
      .def("both", [](Condition a, Condition b) { return a && b; })
      .def("either", [](Condition a, Condition b) { return a || b; });

  nb::class_<TracingInt>(module, "Size")
      .def(nb::init<std::int64_t>())
      .def(nb::init<const std::string&>())
      .def_static("unnamed", &TracingInt::unnamed)
      .def("is_static", &TracingInt::is_static)
      .def("text", &TracingInt::str)
      .def("to_int", &TracingInt::to_int)
      .def("evaluate", &TracingInt::evaluate)
      .def("plus", [](Size a, Size b) { return a + b; })
      .def("minus", [](Size a, Size b) { return a - b; })
      .def("times", [](Size a, Size b) { return a * b; })
      .def("over", [](Size a, Size b) { return a / b; })
      .def("modulo", [](Size a, Size b) { return a % b; })
      .def("equals", [](Size a, Size b) { return a == b; })
      .def("below", [](Size a, Size b) { return a < b; })
      .def("above", [](Size a, Size b) { return a > b; });

  module.def("same_shape", [](Sizes a, Sizes b) { return TracingShape(a) == TracingShape(b); });
  module.def("numel", [](Sizes a) { return TracingShape(a).numel(); });
  module.def("to_dims", [](Sizes a) { return TracingShape(a).to_dims(); });
  module.def("register_condition", &register_condition);
  module.def("clear_conditions", &clear_conditions);
}

}  // namespace spiketrace::python
