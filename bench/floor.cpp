// The reference workload's gradient, fused by hand for that one model and its sizes. It shows what
// spiketrace pays for being general.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace {

constexpr int kSteps = 100, kBatch = 32, kInputs = 700, kHidden = 256, kClasses = 20;
constexpr float kMembraneLeak = 0.9F, kReadoutLeak = 0.8F;
/// So many samples' signals stay in a core's cache while their gradient is summed.
constexpr int kGroup = 4, kRows = kGroup * kSteps, kThreads = 2, kSources = kInputs + kHidden;

#ifdef __AVX512F__
constexpr int kLanes = 16, kTile = 16;
#else
constexpr int kLanes = 8, kTile = 8;
#endif
using Vector = float __attribute__((vector_size(4 * kLanes)));

template <int kWidth>
struct alignas(64) Row {
  float& operator[](int k) { return values[k]; }
  float operator[](int k) const { return values[k]; }
  Vector* vectors() { return reinterpret_cast<Vector*>(values); }
  const Vector* vectors() const { return reinterpret_cast<const Vector*>(values); }

  float values[kWidth];
};
using Wide = Row<kHidden>;
using Narrow = Row<32>;

template <int kRoom>
struct List {
  void add(int id) { ids[size++] = static_cast<std::uint16_t>(id); }

  int size = 0;
  std::uint16_t ids[kRoom];
};

/// sum += the listed rows, a register file of columns at a time.
template <int kWidth, int kRoom>
void add_rows(const Row<kWidth>* rows, const List<kRoom>& list, Row<kWidth>& sum) {
  constexpr int kVectors = std::min(kTile, kWidth / kLanes);
  for (int first = 0; first < kWidth / kLanes; first += kVectors) {
    Vector held[kVectors];
#pragma GCC unroll 16
    for (int k = 0; k < kVectors; ++k) held[k] = sum.vectors()[first + k];
    for (int e = 0; e < list.size; ++e) {
#pragma GCC unroll 16
      for (int k = 0; k < kVectors; ++k) held[k] += rows[list.ids[e]].vectors()[first + k];
    }
#pragma GCC unroll 16
    for (int k = 0; k < kVectors; ++k) sum.vectors()[first + k] = held[k];
  }
}

/// Calls `visit(k)` for each byte that is 1. Each multiplication gathers eight bytes into bits.
void for_each_one(const std::uint8_t* bytes, int count, const auto& visit) {
  for (int first = 0; first < count; first += 64) {
    std::uint64_t words[8] = {}, bits = 0;
    count - first >= 64 ? std::memcpy(words, bytes + first, 64)
                        : std::memcpy(words, bytes + first, count - first);
    for (int k = 0; k < 8; ++k) bits |= words[k] * 0x0102040810204080 >> 56 << 8 * k;
    for (; bits != 0; bits &= bits - 1) visit(first + __builtin_ctzll(bits));
  }
}

struct Model {
  Wide hidden[kSources], readout_transposed[kClasses];
  Narrow readout[kHidden];
};

struct Worker {
  void forward(const Model& model, const std::uint8_t* spikes, int label, int first_row) {
    Wide v{};
    Narrow y{};
    List<kHidden> fired;
    for (int t = 0, row = first_row; t < kSteps;
         ++t, ++row, spikes += std::ptrdiff_t{kBatch} * kInputs) {
      List<kSources> active;
      for_each_one(spikes, kInputs, [&](int i) { active.add(i), rows_of_source[i].add(row); });
      for (int e = 0; e < fired.size; ++e)
        active.add(kInputs + fired.ids[e]), rows_of_source[kInputs + fired.ids[e]].add(row);
      for (int j = 0; j < kHidden; ++j) v[j] = kMembraneLeak * v[j] - (v[j] > 1 ? 1.0F : 0.0F);
      add_rows(model.hidden, active, v);
      signals[row] = v;

      std::uint8_t is_firing[kHidden];
      for (int j = 0; j < kHidden; ++j) is_firing[j] = v[j] > 1 ? 1 : 0;
      fired.size = 0;
      for_each_one(is_firing, kHidden, [&](int j) { fired.add(j), rows_of_neuron[j].add(row); });
      for (float& value : y.values) value *= kReadoutLeak;
      add_rows(model.readout, fired, y);

      Narrow& error = errors[row];
      const float top = *std::max_element(y.values, y.values + kClasses);
      float total = 0;
      for (int c = 0; c < 32; ++c) error[c] = std::exp(y[c] - top);
      for (int c = 0; c < kClasses; ++c) total += error[c];
      loss += std::log(total) + top - y[label];
      for (float& value : error.values) value /= total;
      error[label] -= 1;
    }
  }

  /// Turns the voltages and errors into what each spike adds to the gradient. With a decay the rule
  /// is pp_prop, and otherwise D-RTRL.
  void backward(const Model& model, float decay, int first_row) {
    const auto factor = [&](float leak, int t) {
      return decay == 0 ? 1
                        : (1 - decay) * (1 - std::pow(decay * leak, t + 1.0F)) /
                              (1 - decay * leak) / (1 - std::pow(decay, t + 1.0F));
    };
    const float hidden_leak = decay == 0 ? kMembraneLeak : decay,
                readout_leak = decay == 0 ? kReadoutLeak : decay;
    Wide later{};
    Narrow later_error{};
    for (int t = kSteps - 1; t >= 0; --t) {
      Wide &signal = signals[first_row + t], pulled;
      Narrow& error = errors[first_row + t];
      for (int first = 0; first < kHidden / kLanes; first += kTile) {
        Vector held[kTile] = {};
        for (int c = 0; c < kClasses; ++c) {
#pragma GCC unroll 16
          for (int k = 0; k < kTile; ++k)
            held[k] += error[c] * model.readout_transposed[c].vectors()[first + k];
        }
#pragma GCC unroll 16
        for (int k = 0; k < kTile; ++k) pulled.vectors()[first + k] = held[k];
      }
      const float hidden_factor = factor(kMembraneLeak, t),
                  readout_factor = factor(kReadoutLeak, t);
      for (int j = 0; j < kHidden; ++j) {
        const float distance = 1 + 5 * std::abs(signal[j] - 1);
        signal[j] = later[j] =
            hidden_leak * later[j] + hidden_factor * pulled[j] / (distance * distance);
      }
      for (int c = 0; c < 32; ++c)
        error[c] = later_error[c] = readout_leak * later_error[c] + readout_factor * error[c];
    }
  }

  void add_gradient() {
    for (int i = 0; i < kSources; ++i)
      add_rows(signals, rows_of_source[i], hidden[i]), rows_of_source[i].size = 0;
    for (int j = 0; j < kHidden; ++j)
      add_rows(errors, rows_of_neuron[j], readout[j]), rows_of_neuron[j].size = 0;
  }

  Wide signals[kRows], hidden[kSources];
  Narrow errors[kRows], readout[kHidden];
  List<kRows> rows_of_source[kSources], rows_of_neuron[kHidden];
  double loss;
};

Model model;
std::array<Worker, kThreads> workers;

}  // namespace

/// `hidden` is w_in above w_rec.
extern "C" void set_weights(const float* hidden, const float* readout) {
  std::memcpy(model.hidden, hidden, sizeof model.hidden);
  for (int k = 0; k < kHidden * kClasses; ++k)
    model.readout_transposed[k % kClasses][k / kClasses] =
        model.readout[k / kClasses][k % kClasses] = readout[k];
}

/// Returns the loss.
extern "C" double gradient(const std::uint8_t* spikes, const std::int32_t* labels, float decay,
                           float* hidden, float* readout) {
  constexpr float kMean = 1.0F / (kSteps * kBatch);
#pragma omp parallel for num_threads(kThreads)
  for (int thread = 0; thread < kThreads; ++thread) {
    Worker& worker = workers[thread];
    worker.loss = 0;
    std::memset(worker.hidden, 0, sizeof worker.hidden);
    std::memset(worker.readout, 0, sizeof worker.readout);
    for (int sample = thread * kBatch / kThreads; sample < (thread + 1) * kBatch / kThreads;
         ++sample) {
      worker.forward(model, spikes + std::ptrdiff_t{sample} * kInputs, labels[sample],
                     sample % kGroup * kSteps);
      worker.backward(model, decay, sample % kGroup * kSteps);
      if (sample % kGroup == kGroup - 1) worker.add_gradient();
    }
  }
#pragma omp parallel for num_threads(kThreads)
  for (int i = 0; i < kSources; ++i) {
    for (int j = 0; j < kHidden; ++j)
      hidden[i * kHidden + j] = kMean * (workers[0].hidden[i][j] + workers[1].hidden[i][j]);
  }
  for (int k = 0; k < kHidden * kClasses; ++k)
    readout[k] = kMean * (workers[0].readout[k / kClasses][k % kClasses] +
                          workers[1].readout[k / kClasses][k % kClasses]);
  return kMean * (workers[0].loss + workers[1].loss);
}
