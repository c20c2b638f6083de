#include "learn/factored/row_optimizer.h"

#include "learn/update_graph.h"

namespace spiketrace::factored {

bool is_proportional(const Updater& updater, const FactoredMatrix& matrix) {
  const Optimizer& settings = updater.settings();
  const OwnSettings own = updater.settings_for(matrix.path);
  return !is_adam(settings) && settings.momentum == 0 && settings.gradient_leak == 0 &&
         own.weight_decay == 0 && !own.is_bounded();
}

template <class T>
RowOptimizer<T>::RowOptimizer(const FactoredMatrix& matrix, Updater& updater, T* weights)
    : matrix_(matrix),
      own_(updater.settings_for(matrix.path)),
      is_proportional_(is_proportional(updater, matrix)),
      square_gain_(1 - updater.settings().beta2),
      decoupled_decay_(decouples_decay(updater.settings()) ? own_.weight_decay : 0) {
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
  pass_.coupled_decay = decouples_decay(settings) ? 0 : own_.weight_decay;
  pass_.low = own_.low;
  pass_.high = own_.high;
  pass_.mean_decay = is_adam(settings) ? settings.beta1 : settings.momentum;
  pass_.mean_gain = is_adam(settings) ? 1 - settings.beta1 : 1;
  pass_.square_decay = rms_.decay = settings.beta2;
  pass_.square_gain = square_gain_;
  pass_.epsilon = rms_.epsilon = settings.epsilon;
}

template <class T>
void RowOptimizer<T>::begin(const UpdateNumbers& numbers, const T* column_squares, T* scales) {
  const double rate = numbers.rate_for(own_);
  pass_.rate = rate * (pass_.square != nullptr ? numbers.mean_correction : 1);
  pass_.shrinkage = rate * decoupled_decay_;
  pass_.deviation_correction = rms_.correction = numbers.deviation_correction;
  rms_.scale = numbers.gradient_scale * (is_proportional_ ? -rate : 1);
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
