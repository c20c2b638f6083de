#include <nanobind/stl/tuple.h>

#include "bindings/arrays.h"
#include "events/wiring.h"
#include "spiketrace/events/products.h"

namespace spiketrace::python {
namespace {

using Array = nb::handle;
using Bound = std::optional<double>;

/// For the length of one expression.
const TensorView& view(const BorrowedArray& array) { return array.view(); }

auto computed(const auto& work) {
  const nb::gil_scoped_release release;
  return work();
}

void bind_spikes(nb::module_& module) {
  module.def("bitpack", [](Array x, std::int64_t axis) {
    return to_numpy(bitpack(view({x, "the spikes"}), axis));
  });
  nb::class_<CompactBinary>(module, "CompactBinary")
      .def_static("from_array",
                  [](Array x, std::int64_t width) {
                    return CompactBinary::from_array(view({x, "the spikes"}), width);
                  })
      .def_static("from_array_light",
                  [](Array x, std::int64_t width) {
                    return CompactBinary::from_array_light(view({x, "the spikes"}), width);
                  })
      .def_static(
          "compact_only_vector",
          [](Array x) { return CompactBinary::compact_only_vector(view({x, "the spikes"})); })
      .def_static(
          "from_packed",
          [](Array packed, Array ids, std::int64_t active, Array value, std::int64_t size,
             std::optional<std::int64_t> batch, std::int64_t width) {
            return CompactBinary::from_packed(view({packed, "packed"}), view({ids, "active_ids"}),
                                              active, view({value, "value"}), size, batch, width);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("has_bits", &CompactBinary::has_bits)
      .def("packed", [](const CompactBinary& self) { return to_numpy(self.packed()); })
      .def("active_ids", [](const CompactBinary& self) { return to_numpy(self.active_ids()); })
      .def("n_active", &CompactBinary::n_active)
      .def("activity", [](const CompactBinary& self) { return Activity(self); });
  nb::class_<BitPackedBinary>(module, "BitPackedBinary")
      .def("__init__", [](BitPackedBinary* self,
                          Array x) { new (self) BitPackedBinary(view({x, "the spikes"})); })
      .def("packed", [](const BitPackedBinary& self,
                        std::size_t axis) { return to_numpy(self.packed().at(axis)); })
      .def("activity", [](const BitPackedBinary& self) { return Activity(self); });
  nb::class_<Activity>(module, "Activity")
      .def_static(
          "of_numbers", [](Array x) { return Activity(view({x, "the operand"})); },
          nb::arg().none())
      .def_static("of_spikes",
                  [](Array x) { return Activity(BinaryArray{view({x, "the spikes"})}); })
      .def("transposed", &Activity::transposed);
}

std::optional<std::tuple<Distribution, double, std::uint64_t>> generator_of(
    const Connectivity& matrix) {
  const std::optional<Generator> generator = matrix.connection().wiring->generator();
  if (!generator) return std::nullopt;
  return std::tuple(generator->distribution, generator->probability, generator->key);
}

void bind_connectivity(nb::module_& module) {
  nb::enum_<Distribution>(module, "Distribution")
      .value("constant", Distribution::constant)
      .value("uniform", Distribution::uniform)
      .value("normal", Distribution::normal);
  nb::class_<Connectivity> type(module, "Connectivity");
  for (const auto& [name, make] : {std::pair{"csr", &Connectivity::csr},
                                   {"csc", &Connectivity::csc},
                                   {"coordinates", &Connectivity::coordinates}}) {
    type.def_static(name, [make](Array weights, Array first, Array second, const Dims& shape) {
      return make(view({weights, "the weights"}), view({first, "the indices"}),
                  view({second, "the indices"}), shape);
    });
  }
  for (const auto& [name, make] : {std::pair{"fixed_per_source", &Connectivity::fixed_per_source},
                                   {"fixed_per_target", &Connectivity::fixed_per_target}}) {
    type.def_static(name, [make](Array weights, Array indices, const Dims& shape) {
      return make(view({weights, "the weights"}), view({indices, "indices"}), shape);
    });
  }
  type.def_static("dense",
                  [](Array weights) { return Connectivity::dense(view({weights, "the weights"})); })
      .def_static("generated",
                  [](Distribution distribution, Array numbers, double probability,
                     std::uint64_t key, const Dims& shape) {
                    return Connectivity::generated(distribution, view({numbers, "the weights"}),
                                                   probability, key, shape);
                  })
      .def("shape", &Connectivity::shape)
      .def("is_dense", &Connectivity::is_dense)
      .def("is_transposed", [](const Connectivity& self) { return self.connection().transposed; })
      .def("generator", generator_of)
      .def("transposed", &Connectivity::transposed)
      .def("weights", [](const Connectivity& self) { return to_numpy(self.weights()); })
      .def("with_weights",
           [](const Connectivity& self, Array weights) {
             return self.with_weights(view({weights, "the weights"}));
           })
      .def("delayed", [](const Connectivity& self,
                         Array delays) { return self.delayed(view({delays, "delays"})); })
      .def("synapse_weights",
           [](const Connectivity& self) {
             return to_numpy(computed([&] { return self.synapse_weights(); }));
           })
      .def("to_dense",
           [](const Connectivity& self) {
             return to_numpy(computed([&] { return self.to_dense(); }));
           })
      .def("synapses", [](const Connectivity& self) {
        const Synapses ends = computed([&] { return self.synapses(); });
        return std::pair(to_numpy(ends.sources), to_numpy(ends.targets));
      });
}

void bind_products(nb::module_& module) {
  using Matrix = const Connectivity&;
  module.def("times_matrix", [](const Activity& x, Matrix matrix) {
    return to_numpy(computed([&] { return matmul(x, matrix); }));
  });
  module.def("matrix_times", [](Matrix matrix, const Activity& x) {
    return to_numpy(computed([&] { return matmul(matrix, x); }));
  });
  module.def(
      "times_array",
      [](const Activity& x, Array matrix) {
        const BorrowedArray array(matrix, "the matrix");
        return to_numpy(computed([&] { return dense_matmul(x, array.view()); }));
      },
      nb::arg(), nb::arg().none());
  module.def(
      "array_times",
      [](Array matrix, const Activity& x) {
        const BorrowedArray array(matrix, "the matrix");
        return to_numpy(computed([&] { return dense_matmul(array.view(), x); }));
      },
      nb::arg().none(), nb::arg());
  module.def("matmul_gradients", [](const Activity& x, Matrix matrix, Array given) {
    const BorrowedArray array(given, "the gradient");
    const ProductGradients gradients =
        computed([&] { return matmul_gradients(x, matrix, array.view()); });
    return std::pair(to_numpy(gradients.x), to_numpy(gradients.weights));
  });
  nb::class_<WeightBounds>(module, "WeightBounds")
      .def(nb::init<Bound, Bound>(), nb::arg().none(), nb::arg().none());
  module.def("update_weights", [](Connectivity& matrix, const Activity& spikes, Array trace,
                                  const WeightBounds& bounds) {
    update_on_pre(matrix, spikes, view({trace, "the trace"}), bounds);
  });
}

}  // namespace

void bind_events(nb::module_& module) {
  bind_spikes(module);
  bind_connectivity(module);
  bind_products(module);
}

}  // namespace spiketrace::python
