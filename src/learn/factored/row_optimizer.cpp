#include "learn/factored/row_optimizer.h"

#include "learn/update_graph.h"

namespace spiketrace::factored {

bool is_proportional(const Optimizer& settings) {
  return !is_adam(settings) && settings.momentum == 0 && settings.weight_decay == 0 &&
         settings.gradient_leak == 0;
}

template <class T>
RowOptimizer<T>::RowOptimizer(const FactoredMatrix& matrix, Updater& updater, T* weights)
    : matrix_(matrix),
      is_proportional_(is_proportional(updater.settings())),
      square_gain_(1 - updater.settings().beta2),
      decoupled_decay_(decouples_decay(updater.settings()) ? updater.settings().weight_decay : 0) {
  const Optimizer& settings = updater.settings();
  const auto moment = [&](Moment kind) -> T* {
    const std::string port = ports::moment(kind, matrix.path);
    if (!updater.moments().contains(port)) return nullptr;
    return updater.moments().at(port).on_host()->template row<T>();
  };
  pass_.weights = weights;
  pass_.leaky_sum = moment(Moment::leaky_sum);
  pass_.mean = moment(Moment::mean);
  (is_adam(settings) ? pass_.square : rms_.square) = moment(Moment::square);
  pass_.leak = settings.gradient_leak;
  pass_.coupled_decay = decouples_decay(settings) ? 0 : settings.weight_decay;
  pass_.mean_decay = is_adam(settings) ? settings.beta1 : settings.momentum;
  pass_.mean_gain = is_adam(settings) ? 1 - settings.beta1 : 1;
  pass_.square_decay = rms_.decay = settings.beta2;
  pass_.square_gain = square_gain_;
  pass_.epsilon = rms_.epsilon = settings.epsilon;
}

template <class T>
void RowOptimizer<T>::begin(const UpdateNumbers& numbers, const T* column_squares, T* scales) {
  pass_.rate = numbers.rate * (pass_.square != nullptr ? numbers.mean_correction : 1);
  pass_.shrinkage = numbers.rate * decoupled_decay_;
  pass_.deviation_correction = rms_.correction = numbers.deviation_correction;
  rms_.scale = numbers.gradient_scale * (is_proportional_ ? -numbers.rate : 1);
  if (rms_.square == nullptr) {
    kernels_.fill(rms_.scale, matrix_.outputs, scales);
    return;
  }
  const double fan_in = static_cast<double>(matrix_.size()) / matrix_.outputs;
  rms_.gain = square_gain_ * numbers.gradient_scale * numbers.gradient_scale / fan_in;
  kernels_.inverse_rms(rms_, column_squares, matrix_.outputs, scales);
}

template class RowOptimizer<float>;
template class RowOptimizer<double>;

}  // namespace spiketrace::factored
