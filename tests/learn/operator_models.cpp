#include "learn/operator_models.h"

#include "graph/trace.h"
#include "spiketrace/graph/sparse.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/regularizers.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

using Drive = std::function<Value(const Value&)>;

Value shaped(const Value& x, std::vector<TracingInt> sizes) {
  sizes.insert(sizes.begin(), x.shape()[0]);
  return reshape(x, sizes);
}

template <class Layer, class... Arguments>
Drive layer(Sketch& model, const std::vector<TracingInt>& input, const Arguments&... arguments) {
  const auto made = model.add("op", std::make_shared<Layer>(arguments...));
  return [=](const Value& x) { return (*made)(shaped(x, input)); };
}

Drive contraction(Sketch& model, const char* subscripts, const std::vector<TracingInt>& input,
                  const Dims& weights) {
  const Param w = model.param("w", weights, 1);
  return [=](const Value& x) { return einsum(subscripts, shaped(x, input), w); };
}

const std::map<std::string, Drive (*)(Sketch&)>& operators() {
  using nn::Conv;
  static const std::map<std::string, Drive (*)(Sketch&)> kOperators{
      {"conv1d",
       [](Sketch& m) {
         return layer<Conv>(m, {6, 2}, 2, 2, Dims{2}, m.random, ConvOptions{{2}, {1}, {2}});
       }},
      {"conv2d", [](Sketch& m) { return layer<Conv>(m, {3, 2, 2}, 2, 3, Dims{2, 2}, m.random); }},
      {"conv3d",
       [](Sketch& m) { return layer<Conv>(m, {2, 3, 2, 1}, 1, 2, Dims{2, 2, 1}, m.random); }},
      {"grouped_conv",
       [](Sketch& m) {
         return layer<Conv>(m, {3, 4}, 4, 4, Dims{2}, m.random, ConvOptions{.groups = 2});
       }},
      {"grouped", [](Sketch& m) { return layer<nn::GroupedLinear>(m, {3, 4}, 3, 4, 2, m.random); }},
      {"low_rank", [](Sketch& m) { return layer<nn::LowRankLinear>(m, {12}, 12, 5, 2, m.random); }},
      {"transformed",
       [](Sketch& m) {
         const nn::LinearOptions options{true, 2, true, m.random.normal({12, 1}, 1),
                                         random_spikes(m.random, {12, 5}, 0.7)};
         return layer<nn::Linear>(m, {12}, 12, 5, m.random, options);
       }},
      {"einsum_shared_axis",
       [](Sketch& m) { return contraction(m, "bti,ij->btj", {3, 4}, {4, 2}); }},
      {"einsum_reordered",
       [](Sketch& m) { return contraction(m, "bgti,jig->bjtg", {2, 2, 3}, {2, 3, 2}); }},
      {"elementwise", [](Sketch& m) { return contraction(m, "bi,i->bi", {12}, {12}); }},
      {"embedding",
       [](Sketch& m) -> Drive {
         const Param table = m.param("table", {kOperatorInputs + 1, 5}, 1);
         return [=](const Value& x) { return embedding(sum(x, {1}), table); };
       }},
      {"pooled",
       [](Sketch& m) -> Drive {
         const Drive after = layer<nn::Linear>(m, {4}, 4, 5, m.random);
         return [=](const Value& x) {
           return after(average_pool(max_pool(shaped(x, {6, 2}), {3}, {1}), {2}));
         };
       }},
      {"sparse", [](Sketch& m) -> Drive {
         const Connectivity matrix = random_stored(m.random, kOperatorInputs, 7);
         const Param w = m.add("w", Param(matrix.weights()));
         return [=](const Value& x) { return matmul(x, matrix, w); };
       }}};
  return kOperators;
}

}  // namespace

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, make] : operators()) names.push_back(name);
  return names;
}

std::shared_ptr<Sketch> operator_model(const std::string& name) {
  auto model = std::make_shared<Sketch>(1);
  const Drive drive = operators().at(name)(*model);
  model->body = drive;
  const std::int64_t size =
      element_count(trace_step(*model, {"batch", kOperatorInputs}).output.dims);
  // A ring, so that snap's neighbourhoods neither vanish nor saturate.
  std::vector<std::int64_t> ends;
  for (std::int64_t j = 0; j < size; ++j) ends.insert(ends.end(), {j, (j + 1) % size});
  const Connectivity ring = Connectivity::fixed_per_source(
      model->random.normal({size, 2}, 0.5), Tensor::from({size, 2}, ends), {size, size});
  const Param recurrent = model->add("recurrent", Param(ring.weights()));
  const State v = model->state("v", {size}), a = model->state("a", {size});
  const auto penalty = model->add("penalty", std::make_shared<nn::RatePenalty>(size));
  const auto readout = model->add(
      "readout", std::make_shared<nn::LeakyReadout>(size, kOperatorOutputs, model->random,
                                                    nn::ReadoutOptions{.tau = {2}}));
  model->body = [=](const Value& x) {
    const auto fire = [&] { return spike(v.value() - 0.5 - 0.2 * a.value()); };
    const Value z = fire();
    v.set(0.8 * v.value() + shaped(drive(x), {size}) + matmul(z, ring, recurrent) - 0.5 * z);
    a.set(0.9 * a.value() + z);
    return (*readout)((*penalty)(fire()));
  };
  return model;
}

}  // namespace spiketrace::test
