#pragma once

#include <memory>

#include "compiler/factors.h"
#include "events/kernels/kernels.h"
#include "learn/updater.h"

namespace spiketrace::factored {

/// What a snapshot's entries begin with, where they hold more than the weights and traces.
inline const std::string kSavedLazy = "stream.lazy.";

/// The arrays of the learner whose matrices are held.
struct Holder {
  Updater& updater;
  PortSet& parameters;
  PortSet& stream;
  const PortSet& block;
  std::int64_t samples;
};

/// One matrix with its traces, updated from the factors of its gradient, which is never stored.
///
/// A lazy one works on copies of the learner's arrays, in which each row is as it was when last
/// read. Any other visits all the learner's own rows at each update, once.
class HeldMatrix {
 public:
  static constexpr std::int64_t kMostParts = 32;

  /// `matrix` must outlive the result.
  static std::unique_ptr<HeldMatrix> make(const FactoredMatrix& matrix, const Holder& holder);
  virtual ~HeldMatrix() = default;

  virtual bool is_lazy() const = 0;
  /// What a block must read.
  virtual Array& weights() = 0;
  /// Brings the rows that have a bit up to date.
  virtual void catch_up(const Word* rows) = 0;

  /// Takes the factors that a block has left, and returns the square of its gradient's norm. Then
  /// either `begin_update` or `store_gradient` must follow.
  virtual double measure(std::int64_t steps, bool has_gradient, bool has_values) = 0;
  /// Advances the traces, and the weights unless `numbers` is null. Returns false if the traces
  /// have grown too large to go on in this way.
  virtual bool begin_update(const UpdateNumbers* numbers) = 0;
  /// That is all, if it is lazy. Otherwise this many weights are left, for `update_part`.
  virtual std::int64_t weights_to_visit() const = 0;
  /// Threads may take the parts side by side. Their number changes no bit.
  virtual void update_part(std::int64_t part, std::int64_t parts) = 0;
  /// Advances the traces, and adds the gradient to the updater's. Only `publish` may follow.
  virtual void store_gradient() = 0;

  /// Writes the present weights and traces to the learner's arrays. It changes no later bit.
  virtual void publish() = 0;
  /// Adds all that those arrays leave out.
  virtual void save(NamedTensors& arrays) const = 0;
  /// False, and then useless, unless `arrays` agree with the learner's to the bit.
  virtual bool restore(const NamedTensors& arrays) = 0;
};

}  // namespace spiketrace::factored
