#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/augment.h"
#include "spiketrace/learn/fit.h"

namespace spiketrace {

struct BatchOptions {
  std::int64_t size = 32;
  /// Gives each epoch an order of its own. Otherwise samples come as the files or `samples` have
  /// them.
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// The indices of those to use. By default all.
  std::optional<std::vector<std::int64_t>> samples;
  /// Drawn anew for each epoch. It needs `shuffle`.
  Augmentation augmentation;
};

/// A data set of any size, as batches of events. It reads what `load_dataset` does and checks all
/// of it at once, but leaves on disk what does not fit into 64 MiB.
class DatasetReader {
 public:
  explicit DatasetReader(const std::filesystem::path& path, const DatasetOptions& options = {});

  /// For `fit` and `score`. They keep the data open, and depend on nothing but the epoch.
  std::unique_ptr<BatchSource> batches(const BatchOptions& options = {}) const;

  /// Each sample's number of steps.
  const std::vector<std::int64_t>& lengths() const;
  /// [samples, ...] or [samples, time, ...]. Nothing for data without labels.
  std::optional<Tensor> targets() const;
  /// With all that was taken from the data, the shape of a step too. They read a test set alike.
  const DatasetOptions& options() const;
  std::vector<std::string> warnings() const;
  /// For tables: the columns of the first file.
  const std::vector<ColumnRole>& roles() const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace spiketrace
