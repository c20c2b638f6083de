#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/io/tensorboard.h"

namespace spiketrace::recipe {

/// How a run has gone, a row for each epoch or for each stretch of a stream.
struct History {
  enum Column {
    kPosition,
    kSeconds,
    kTrainLoss,
    kTrainAccuracy,
    kValidationLoss,
    kValidationAccuracy,
    kColumns
  };
  using Row = std::array<std::optional<double>, kColumns>;

  /// Takes over the rows of an earlier part of the run, up to a position, if its file is there.
  void continue_from(const std::filesystem::path& file, double position);
  void add(std::int64_t position, double seconds, const Score& training,
           const std::optional<Score>& validation);
  std::string to_csv() const;

  /// "epoch" or "step".
  std::string unit;
  std::vector<Row> rows;
  double earlier_seconds = 0;
  /// If set, it gets each row that is added.
  std::optional<TensorBoardLog> log;
};

}  // namespace spiketrace::recipe
