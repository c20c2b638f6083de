#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "spiketrace/learn/fit.h"

namespace spiketrace {

/// A new file of scalars, which `tensorboard --logdir FOLDER` shows as they come.
class TensorBoardLog {
 public:
  /// Creates the folder if need be.
  explicit TensorBoardLog(const std::filesystem::path& folder);

  void add(const std::string& tag, std::int64_t step, double value) const;
  /// Under the tags "loss/PART", "accuracy/PART" and so on.
  void add(const std::string& part, std::int64_t step, const Score& score) const;

 private:
  void append(const std::string& fields) const;

  std::filesystem::path file_;
};

}  // namespace spiketrace
