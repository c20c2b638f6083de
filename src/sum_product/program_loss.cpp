#include "spiketrace/sum_product/program_loss.h"

#include <algorithm>

#include "base/fail.h"
#include "sum_product/scorer.h"

namespace spiketrace {

ProgramLoss::ProgramLoss(std::shared_ptr<const sum_product::Circuit> circuit)
    : circuit_(std::move(circuit)) {
  if (!circuit_) fail("a ProgramLoss needs a circuit; get one from logic::compile_loss");
}

ProgramLoss::Evaluation ProgramLoss::evaluate(const TensorView& outputs,
                                              const std::optional<TensorView>& targets,
                                              const std::optional<TensorView>& mask) const {
  TensorView sequence = outputs;
  if (outputs.dims.size() == 2 && options().across == "samples") {
    sequence.dims.insert(sequence.dims.begin(), 1);
    sequence.strides.insert(sequence.strides.begin(), 0);
  }
  const Dims& dims = sequence.dims;
  if (dims.size() != 3 || sequence.strides.size() != 3 || dims[2] != this->outputs() ||
      element_count(dims) == 0)
    fail("the outputs have shape {}; give [time, batch, {}], with one for each label",
         to_string(outputs.dims), this->outputs());
  const auto scorer = sum_product::Scorer::make(*circuit_, {dims[0], dims[1], targets, mask});
  scorer->see(sequence);
  const double scale = 1 / std::max<double>(scorer->groups(), 1);
  Evaluation result{
      scorer->loss() * scale, {DType::float64, outputs.dims}, {DType::float64, outputs.dims}};
  scorer->take(scale, result.grads.values<double>(), result.posteriors.values<double>());
  return result;
}

const ProgramLossOptions& ProgramLoss::options() const { return circuit_->options; }
std::int64_t ProgramLoss::outputs() const { return circuit_->outputs(); }
std::int64_t ProgramLoss::size() const { return std::ssize(circuit_->edges); }

std::vector<std::vector<std::string>> ProgramLoss::outcomes() const {
  std::vector<std::vector<std::string>> all;
  for (const auto& observation : circuit_->observations) all.push_back(observation.outcomes);
  return all;
}

}  // namespace spiketrace
