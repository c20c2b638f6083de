#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"
#include "data/recordings/nwb.h"
#include "data/tables/rows.h"
#include "formats/hdf5_file.h"
#include "formats/mat_file.h"
#include "formats/signatures.h"
#include "formats/sound_file.h"
#include "formats/text.h"
#include "formats/unpack.h"
#include "spiketrace/io/recording.h"

namespace spiketrace {
namespace data {
namespace {

std::unique_ptr<Decoder> open_aedat(const std::filesystem::path& path, const std::string& head) {
  if (head.ends_with("2.0")) return open_aedat2(path);
  if (head.ends_with("3.1")) return open_aedat3(path);
  if (head.ends_with("4.0")) return open_aedat4(path);
  fail<FileError>(
      "{} begins with '{}', and AEDAT 2.0, 3.1 and 4.0 are read; convert it to one of them",
      path.string(), head);
}

std::unique_ptr<Decoder> open_camera_format(const std::filesystem::path& path,
                                            const formats::InputFile& file) {
  const std::string head = file.head(12);
  if (head.starts_with("#!AER-DAT")) return open_aedat(path, head);
  if (head == "Event Stream") return open_event_stream(path);
  if (head.starts_with("% ") && formats::is_printable(head.substr(0, 4)))
    return open_prophesee(path);
  if (const auto foreign = formats::foreign_format(file))
    fail<FileError>("{} is {}, which is not read; {}", file.name(), foreign->name, foreign->remedy);
  // What has no signature comes last.
  if (auto decoder = open_nmnist(path)) return decoder;
  if (head.starts_with('%') || lower_case(path.extension().string()) == ".dat")
    return open_prophesee(path);
  fail<FileError>(
      "{} is in none of the formats that are read: N-MNIST, AEDAT, Prophesee DAT or RAW, Event "
      "Stream, HDF5, NWB, .mat, .npy, .npz, text and sound; convert it to one of them",
      file.name());
}

std::unique_ptr<Decoder> open_by_content(const std::filesystem::path& path,
                                         const RecordingOptions& options) {
  const formats::InputFile file(path);
  if (file.size() == 0) fail<FileError>("{} is empty; copy or write it again", file.name());
  const bool is_hdf5 = formats::is_hdf5(file);
  if (is_hdf5 && !options.variable && !is_hdf5_recording(path))
    return open_shd_sample(path, options);
  if (options.sample != 0)
    fail("{} is one recording, and so has no sample {}; leave --sample out", file.name(),
         options.sample);
  if (formats::is_mat(file)) return open_mat(path, options);
  if (is_hdf5 && !options.variable && is_nwb(path)) return open_nwb(path, options);
  if (is_hdf5) return open_hdf5_events(formats::Hdf5File(path), options);
  require_no_variable(file.name(), options);
  if (formats::is_sound(file)) {
    if (options.time_unit || options.columns || options.index_base)
      fail("{} is a sound, and no table; leave --time-unit, --columns and --index-base out",
           file.name());
    return open_sound(path, options.cochlea.value_or(Cochlea{}));
  }
  if (is_table(file)) return open_event_table(path, options);
  std::unique_ptr<Decoder> camera = open_camera_format(path, file);
  if (options.time_unit.value_or("us") != "us" || options.columns || options.index_base == 1)
    camera->info.warnings.push_back(fmt::format(
        "{} is no table, so --time-unit, --columns and --index-base have no effect on it",
        file.name()));
  return camera;
}

}  // namespace

bool is_hdf5_recording(const std::filesystem::path& path) {
  const formats::InputFile file(path);
  return formats::is_hdf5(file) &&
         (formats::is_mat(file) || is_nwb(path) || has_hdf5_events(formats::Hdf5File(path)));
}

std::unique_ptr<Decoder> open_decoder(const std::filesystem::path& path,
                                      const RecordingOptions& options) {
  std::unique_ptr<Decoder> decoder = open_by_content(path, options);
  if (options.cochlea && !formats::is_sound(formats::InputFile(path)))
    decoder->info.warnings.emplace_back(
        "the cochlea's settings apply only to sounds, so these events are used as they are");
  return decoder;
}

}  // namespace data

struct Recording::Impl {
  Impl(const std::filesystem::path& path, const RecordingOptions& options)
      : file(path),
        reader(
            file.read([&](const auto& plain) { return data::EventReader(plain, options, false); })),
        info(reader.info()) {
    file.rename_in(info.warnings);
  }

  std::span<const SensorEvent> next() {
    const auto events = file.read([&](const auto&) { return reader.next(); });
    const std::vector<std::string>& warnings = reader.info().warnings;
    while (info.warnings.size() < warnings.size())
      info.warnings.push_back(file.renamed(warnings[info.warnings.size()]));
    return events;
  }

  formats::Unpacked file;
  data::EventReader reader;
  /// The reader's, with the file's name as the user gave it.
  RecordingInfo info;
};

Recording::Recording(const std::filesystem::path& path, const RecordingOptions& options)
    : impl_(std::make_unique<Impl>(path, options)) {}
Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

std::span<const SensorEvent> Recording::next() { return impl_->next(); }

const RecordingInfo& Recording::info() const { return impl_->info; }

}  // namespace spiketrace
