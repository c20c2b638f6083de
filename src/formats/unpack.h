#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/scratch.h"
#include "spiketrace/base/error.h"

namespace spiketrace::formats {

/// What a .gz holds, or a .zip of one file, as a temporary file. Any other path stands for itself.
class Unpacked {
 public:
  explicit Unpacked(std::filesystem::path path);

  bool was_packed() const { return scratch_.has_value(); }

  /// Returns `read(path)` for the unpacked file. Its errors name the packed one.
  template <class Read>
  auto read(const Read& read_file) const {
    try {
      return read_file(scratch_ ? scratch_->path() : packed_);
    } catch (const FileError& error) {
      if (!scratch_) throw;
      throw FileError(renamed(error.what()));
    } catch (const ValueError& error) {
      if (!scratch_) throw;
      throw ValueError(renamed(error.what()));
    }
  }

  /// With the packed file's name in place of the temporary one's.
  std::string renamed(std::string message) const;
  void rename_in(std::vector<std::string>& messages) const;

 private:
  void unpack_gzip();
  void unpack_zip();

  std::filesystem::path packed_;
  std::optional<ScratchFile> scratch_;
};

}  // namespace spiketrace::formats
