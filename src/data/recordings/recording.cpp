#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"
#include "data/tables/rows.h"
#include "formats/hdf5_file.h"
#include "formats/text.h"
#include "spiketrace/io/recording.h"

namespace spiketrace {
namespace {

std::unique_ptr<data::Decoder> open_decoder(const std::filesystem::path& path,
                                            const RecordingOptions& options) {
  const formats::InputFile file(path);
  if (file.size() == 0) fail<FileError>("{} is empty; copy or write it again", file.name());
  if (formats::is_hdf5(file)) return data::open_shd_sample(path, options.sample);
  if (options.sample != 0)
    fail("{} is one recording, and so has no sample {}; leave --sample out", file.name(),
         options.sample);
  if (data::is_table(file)) return data::open_event_table(path, options);
  const std::string head = file.head(9);
  if (head == "#!AER-DAT") return data::open_aedat(path);
  if (head.starts_with("\x1f\x8b\x08"))
    fail<FileError>("{} is a gzip archive; unpack it", file.name());
  if (auto decoder = head.starts_with("% ") && formats::is_printable(head.substr(0, 4))
                         ? nullptr
                         : data::open_nmnist(path))
    return decoder;
  if (head.starts_with('%') || lower_case(path.extension().string()) == ".dat")
    return data::open_prophesee(path);
  fail<FileError>(
      "{} is in none of the formats that are read: N-MNIST, AEDAT, Prophesee DAT or RAW, HDF5, "
      ".npy, .npz and text; convert it to one of them",
      file.name());
}

}  // namespace

struct Recording::Impl {
  std::unique_ptr<data::Decoder> decoder;
  std::vector<SensorEvent> room = std::vector<SensorEvent>(data::kEventsAtOnce);
  bool has_ended = false;
};

Recording::Recording(const std::filesystem::path& path, const RecordingOptions& options)
    : impl_(std::make_unique<Impl>()) {
  impl_->decoder = open_decoder(path, options);
}
Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

std::span<const SensorEvent> Recording::next() {
  SensorEvent* const first = impl_->room.data();
  // A decoder that throws is left in no state to go on.
  while (!std::exchange(impl_->has_ended, true)) {
    SensorEvent* const end = impl_->decoder->decode(first);
    impl_->has_ended = end == nullptr;
    if (end != nullptr && end != first) return {first, end};
  }
  return {};
}

const RecordingInfo& Recording::info() const { return impl_->decoder->info; }

}  // namespace spiketrace
