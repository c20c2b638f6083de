#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/sample.h"
#include "data/share.h"
#include "data/store/byte_store.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

inline constexpr std::int64_t kMaxSamples = std::int64_t{1} << 24;

/// What is known of a model's inputs, apart from the samples themselves.
struct InputFacts {
  /// Of one step.
  Dims dims() const { return frame.value_or(Dims{channels}); }
  /// Refuses a model that cannot take them.
  void require_model(const Dims& input_dims) const;
  /// With one for each kind of event that was left out.
  std::vector<std::string> all_warnings() const;
  /// Adds a sample's channels, and the events that it left out.
  void count(const Sample& sample);

  struct Dense {
    DType dtype;
    /// Of one sample.
    Dims dims;
  };

  std::string file;
  std::int64_t channels = 0;
  /// They were binned from event times. Without a frame, `channels` ends at the highest that fired.
  bool binned = false;
  std::optional<Dims> frame;
  /// Set where samples are arrays, and not events.
  std::optional<Dense> dense;
  /// Events that came after the last step, and that lay outside the crop.
  std::int64_t cut = 0, cropped = 0;
  std::vector<std::string> warnings;
  /// Where they come from tables: the columns of the first, and how each table was read.
  std::vector<ColumnRole> roles;
  std::vector<std::string> notes;
};

/// Files of samples that are open, and not yet read.
struct OpenSamples {
  InputFacts facts;
  std::unique_ptr<SampleSource> source;
};

/// The sequences that a model is fed. Memory holds a few numbers for each, and a ByteStore the
/// rest. Copies share their samples.
class Sequences : public InputFacts {
 public:
  /// With no samples yet.
  Sequences() : Sequences(InputFacts()) {}
  explicit Sequences(InputFacts facts, std::size_t memory = ByteStore::kMemory);
  /// Reads every sample, so that none turns out to be damaged later. Several processes each read
  /// their share now, and any other sample when they first need it.
  Sequences(OpenSamples samples, const Share& share);

  void add(const Sample& sample);

  std::int64_t size() const { return std::ssize(lengths_); }
  /// Each sample's number of steps.
  const std::vector<std::int64_t>& lengths() const { return lengths_; }
  std::int64_t longest() const;
  /// Over every step and channel.
  double mean_square() const;
  /// For each sample, a number that changes when its content does. It has 52 bits.
  const std::vector<std::uint64_t>& checksums() const { return checksums_; }

  /// Its steps, and its events or values. Any thread may ask.
  Sample sample(std::int64_t index) const;
  /// Whether `sample` never waits for a disk.
  bool is_in_memory() const { return !source_ && store_->is_in_memory(); }

 private:
  void resize(std::int64_t samples);
  /// Threads may each record another sample.
  void record(std::int64_t index, const Sample& sample);
  void pool_findings(const Share& share);
  /// `words` are its packed events. False if it is better left in its source.
  bool keep(std::int64_t index, const Sample& sample, std::span<const std::uint16_t> words) const;
  Sample kept_sample(std::int64_t index) const;
  Sample read_from_source(std::int64_t index) const;

  std::vector<std::int64_t> lengths_;
  std::vector<std::uint64_t> checksums_;
  std::vector<double> sums_of_squares_;
  std::shared_ptr<ByteStore> store_;
  /// Null if the store has every sample.
  std::shared_ptr<SampleSource> source_;
};

/// The inputs of a data set, with any labels that came with them.
struct LabelledSequences {
  Sequences inputs;
  std::optional<Tensor> labels;
};

}  // namespace spiketrace::data
