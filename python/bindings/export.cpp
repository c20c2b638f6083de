#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "bindings/shared_learner.h"
#include "events/synapse_list.h"
#include "exchange/frozen.h"
#include "exchange/nir/stepping.h"
#include "formats/file.h"
#include "graph/operation.h"
#include "spiketrace/io/c_source.h"
#include "spiketrace/io/nir.h"

namespace spiketrace::python {
namespace {

NirOptions nir_options(std::optional<double> dt, const std::optional<std::string>& reset) {
  return {dt, reset ? std::optional(exchange::nir::parse_reset(*reset)) : std::nullopt};
}

nb::dict fields_of_node(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  nb::dict fields;
  fields["op"] =
      std::string(node.op == Op::elementwise ? to_string(node.opcode) : operation(node.op).name);
  fields["operands"] = node.operands;
  fields["width"] = node.width;
  fields["inner"] = node.inner;
  fields["takes_maximum"] = node.opcode == Opcode::maximum;
  if (node.op == Op::literal || node.op == Op::constant)
    fields["values"] = to_numpy(node.op == Op::literal ? std::vector{node.number}
                                                       : *exchange::values_of(graph, id));
  if (node.op == Op::view || node.op == Op::fold) {
    std::vector<std::int64_t> addresses;
    node.layout.for_each([&](auto, auto address) { addresses.push_back(address); });
    fields["addresses"] = to_numpy(addresses);
  }
  if (node.connection) {
    std::vector<std::int64_t> inputs, outputs;
    std::vector<double> weights;
    for (const Synapse& synapse : list_synapses(
             node.connection, exchange::values_of(graph, node.operands[1]).value_or(weights))) {
      inputs.push_back(synapse.input);
      outputs.push_back(synapse.output);
      weights.push_back(synapse.weight);
    }
    fields["synapses"] = nb::make_tuple(to_numpy(inputs), to_numpy(outputs), to_numpy(weights));
  }
  return fields;
}

/// All that the ONNX writer needs, as plain Python.
nb::dict frozen_fields(SharedLearner& shared) {
  const auto [step, dtype] = shared.use([](Learner& learner) {
    return std::pair(exchange::frozen_step(learner, false, "ONNX"), learner.options().dtype);
  });
  const std::vector<bool> is_used = exchange::forward_nodes(step);
  nb::dict fields, nodes;
  nb::list states;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (is_used[id]) nodes[nb::int_(id)] = fields_of_node(step.graph, id);
  }
  for (const StepState& state : step.states)
    states.append(nb::make_tuple(state.path, state.previous, state.next, to_numpy(state.initial)));
  fields["nodes"] = nodes;
  fields["states"] = states;
  fields["input"] = nb::make_tuple(step.input.node, step.input.dims);
  fields["output"] = nb::make_tuple(step.output.node, step.output.dims);
  fields["dtype"] = std::string(to_string(dtype));
  return fields;
}

}  // namespace

void bind_export(nb::module_& module) {
  using Path = const std::filesystem::path&;
  const auto arg = nb::arg();
  const auto none = nb::arg().none();
  module.def(
      "from_nir",
      [](Path path, std::optional<double> dt, const std::optional<std::string>& reset) {
        const NirModel model = from_nir(path, nir_options(dt, reset));
        // As bytes, since a file's name need not be UTF-8.
        std::vector<nb::bytes> warnings;
        for (const std::string& text : model.warnings)
          warnings.emplace_back(text.data(), text.size());
        return std::tuple(model.module, model.inputs, warnings);
      },
      arg, none, none);
  module.def(
      "to_nir",
      [](SharedLearner& shared, Path path, std::optional<double> dt,
         const std::optional<std::string>& reset) {
        shared.use([&](Learner& learner) { to_nir(learner, path, nir_options(dt, reset)); });
      },
      arg, arg, none, none);
  module.def(
      "to_c",
      [](SharedLearner& shared, Path path, const std::string& name, bool learns, bool int8,
         std::optional<std::int64_t> bits, std::optional<std::int64_t> input_bits) {
        const auto [flash, ram] = shared.use([&](Learner& learner) {
          return to_c(learner, path, {name, learns, int8, bits, input_bits});
        });
        return std::tuple(flash, ram);
      },
      arg, arg, arg, arg, arg, none, none);
  module.def("frozen_step", frozen_fields);
  module.def("write_atomically", [](Path path, const nb::bytes& content) {
    formats::write_atomically(path, std::string_view(content.c_str(), content.size()));
  });
}

}  // namespace spiketrace::python
