#include "exchange/int8/matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/c/text.h"
#include "base/fail.h"
#include "events/synapse_list.h"
#include "graph/int8_weights.h"

namespace spiketrace::exchange::int8 {
namespace {

constexpr const char* kProductFunction = R"(
/* From {inputs} inputs to {outputs} outputs. An input of 0 is skipped. */
static void {name}(const {x_type}* x, {sum_type}* sums) {{
for (long j = 0; j < {outputs}; ++j) sums[j] = 0;
{body}}}
)";

// To load and store a sum costs as much as to add a weight to it, so four rows share that.
constexpr const char* kDenseRows = R"(const int8_t* rows[4];
{sum_type} events[4];
int waiting = 0;
for (long i = 0; i < {inputs}; ++i) {{
if (x[i] == 0) continue;
rows[waiting] = {weights} + i * {outputs};
events[waiting] = x[i];
if (++waiting < 4) continue;
waiting = 0;
for (long j = 0; j < {outputs}; ++j) {{
sums[j] += events[0] * rows[0][j] + events[1] * rows[1][j] +
    events[2] * rows[2][j] + events[3] * rows[3][j];
}}
}}
while (waiting-- > 0) {{
for (long j = 0; j < {outputs}; ++j) sums[j] += events[waiting] * rows[waiting][j];
}}
)";

constexpr const char* kSparseRows = R"(for (long i = 0; i < {inputs}; ++i) {{
const {sum_type} event = x[i];
if (event == 0) continue;
for (long k = {starts}[i]; k < {starts}[i + 1]; ++k) {{
sums[{targets}[k]] += event * {weights}[k];
}}
}}
)";

}  // namespace

Matrix::Matrix(const Node& product, const std::vector<double>& weights)
    : inputs_(product.inner),
      outputs_(product.connection ? product.connection.outputs() : std::ssize(weights) / inputs_),
      runs_(product.width / outputs_) {
  if (product.connection) {
    starts_.resize(inputs_ + 1);
    for (const Synapse& synapse : list_synapses(product.connection, weights)) {
      ++starts_[synapse.input + 1];
      targets_.push_back(static_cast<double>(synapse.output));
      weights_.push_back(synapse.weight);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    if (weights_.empty()) weights_ = targets_ = {0};  // C has no empty arrays.
  } else {
    weights_ = weights;
  }
  quanta_.resize(product.connection ? 1 : outputs_);
  for (std::size_t k = 0; k < weights_.size(); ++k) {
    double& quantum = quanta_[k % quanta_.size()];
    quantum = std::max(quantum, std::abs(weights_[k]) / kLargestInt8);
  }
  for (std::size_t k = 0; k < weights_.size(); ++k) {
    if (weights_[k] != 0) weights_[k] = rounded(weights_[k] / quanta_[k % quanta_.size()]);
  }
}

std::string Matrix::add_dense_rows(Routine& routine, std::string_view sum_type) const {
  return fmt::format(kDenseRows, fmt::arg("sum_type", sum_type), fmt::arg("inputs", inputs_),
                     fmt::arg("outputs", outputs_),
                     fmt::arg("weights", routine.table("weights", weights_)));
}

std::string Matrix::add_sparse_rows(Routine& routine, std::string_view sum_type) const {
  const std::string starts = routine.table("starts", starts_);
  const std::string targets = routine.table("targets", targets_);
  const std::string weights = routine.table("weights", weights_);
  return fmt::format(kSparseRows, fmt::arg("sum_type", sum_type), fmt::arg("inputs", inputs_),
                     fmt::arg("starts", starts), fmt::arg("targets", targets),
                     fmt::arg("weights", weights));
}

Fixed Matrix::sums(Fixed x, Routine& routine, std::string& functions) const {
  // No sum, nor any part of one, can pass this.
  std::vector<double> magnitudes(outputs_);
  for (std::size_t k = 0; k < weights_.size(); ++k) {
    const auto output = starts_.empty() ? k % outputs_ : static_cast<std::size_t>(targets_[k]);
    magnitudes[output] += std::abs(weights_[k]);
  }
  const double bound = x.bound * std::ranges::max(magnitudes);
  if (bound >= 0x1p62)
    fail("int8 cannot add up the {} inputs of one neuron in 64 bits; use fewer", inputs_);
  const c::Type type = c::integer_type(std::max(bound, kLimit));

  const std::string body =
      starts_.empty() ? add_dense_rows(routine, type.name) : add_sparse_rows(routine, type.name);
  const std::string name = routine.new_name("product");
  functions += fmt::format(kProductFunction, fmt::arg("name", name), fmt::arg("inputs", inputs_),
                           fmt::arg("outputs", outputs_), fmt::arg("sum_type", type.name),
                           fmt::arg("x_type", routine.type_of(x.row).name), fmt::arg("body", body));
  const auto write = [name, runs = runs_, inputs = inputs_, outputs = outputs_](
                         const std::string& in, const std::string& out) {
    if (runs == 1) return fmt::format("{}({}, {});\n", name, in, out);
    return c::loop("r", runs,
                   fmt::format("{}({} + r * {}, {} + r * {});\n", name, in, inputs, out, outputs));
  };
  return {routine.kernel(write, x.row, runs_ * outputs_, type), x.fraction, bound};
}

}  // namespace spiketrace::exchange::int8
