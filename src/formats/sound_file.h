#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "formats/file.h"

namespace spiketrace::formats {

/// Whether the file has the signature of WAV, FLAC, Ogg, MP3, AIFF or the like.
bool is_sound(const InputFile& file);

/// A sound, read through libsndfile, with its channels averaged into one.
class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path);
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;
  ~SoundFile();

  /// Such as "WAV, 8000 Hz, mono".
  std::string description() const;
  /// Samples in a second.
  int rate() const;

  /// The next samples, whose full scale is -1 to 1. They last until the next call, and are none at
  /// the end.
  std::span<const double> next();
  /// Whether the file had less than its header promised. It is for use at the end.
  bool is_truncated() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spiketrace::formats
