#pragma once

#include <filesystem>
#include <optional>

#include "formats/file.h"
#include "recipe/observer.h"

namespace spiketrace::recipe {

/// The model in a run's folder, or `path` itself if it is no folder.
std::filesystem::path model_file(const std::filesystem::path& path);

/// Where one run, and no other at the same time, keeps its checkpoints.
///
/// They go to model.safetensors, unless that holds an earlier run's model. Then they go to
/// unfinished.safetensors, and only a run that finishes takes the earlier model's place, which is
/// kept as previous.safetensors.
class RunFolder {
 public:
  /// The checkpoint of the latest run in `folder`, if there is one.
  static std::optional<std::filesystem::path> latest(const std::filesystem::path& folder);

  /// Creates and locks the folder.
  RunFolder(const std::filesystem::path& folder, bool resuming, Observer& observer);

  /// Where this run's checkpoints go.
  const std::filesystem::path& file() const { return file_; }
  /// Its metrics follow them, from unfinished.csv to metrics.csv.
  std::filesystem::path metrics() const;
  std::filesystem::path page() const { return folder_ / "report.html"; }
  /// For weights that may be worse than those of the last checkpoint.
  std::filesystem::path diverged() const { return folder_ / "diverged.safetensors"; }
  /// Makes this run's model the folder's.
  void finish(Observer& observer);

 private:
  std::filesystem::path folder_;
  formats::Descriptor lock_;
  std::filesystem::path file_;
};

}  // namespace spiketrace::recipe
