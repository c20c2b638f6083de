#include "formats/sound_file.h"

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

#include "base/fail.h"
#include "base/fork.h"
#include "base/text.h"

namespace spiketrace::formats {

bool is_sound(const InputFile& file) {
  using namespace std::string_view_literals;
  // Each has enough bytes that are no letters, so that no table's header passes for one.
  constexpr std::array kStarts{"fLaC\0"sv,    "fLaC\x80"sv,        "OggS\0"sv, "ID3\2"sv,
                               "ID3\3"sv,     "ID3\4"sv,           ".snd\0"sv, "caff\0"sv,
                               "NIST_1A\n"sv, "riff\x2e\x91\xcf"sv};
  const std::string head = file.head(12);
  if (std::ranges::any_of(kStarts, [&](std::string_view start) { return head.starts_with(start); }))
    return true;
  if (head.size() < 12) return false;
  if (head.starts_with("RIF") || head.starts_with("RF64")) return head.ends_with("WAVE");
  if (head.starts_with("FORM")) return head.ends_with("AIFF") || head.ends_with("AIFC");
  // An MP3 without tags begins with only eleven set bits.
  return head[0] == '\xff' && (head[1] & 0xe0) == 0xe0 && lower_case(file.name()).ends_with(".mp3");
}

struct SoundFile::Impl {
  SF_INFO info{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file{nullptr, sf_close};
  std::vector<double> samples;
  std::int64_t frames_read = 0;
};

SoundFile::SoundFile(const std::filesystem::path& path) : impl_(std::make_unique<Impl>()) {
  // The library keeps the reason for a failure to open in a global, so threads take turns.
  const ForkDelay turn;
  // It takes the name "-" for the standard input.
  impl_->file.reset(sf_open(std::filesystem::absolute(path).c_str(), SFM_READ, &impl_->info));
  if (impl_->file) return;
  std::string cause = sf_strerror(nullptr);
  if (cause.ends_with('.')) cause.pop_back();
  fail<FileError>("cannot read the sound {}: {}; use another copy, or convert it to WAV",
                  path.string(), cause);
}

SoundFile::~SoundFile() = default;

std::string SoundFile::description() const {
  SF_FORMAT_INFO format{.format = impl_->info.format & SF_FORMAT_TYPEMASK};
  sf_command(nullptr, SFC_GET_FORMAT_INFO, &format, sizeof format);
  const std::string_view name = format.name == nullptr ? "sound" : format.name;
  const int channels = impl_->info.channels;
  return fmt::format("{}, {} Hz, {}", name.substr(0, name.find(" (")), rate(),
                     channels == 1 ? "mono" : fmt::format("{} channels averaged", channels));
}

int SoundFile::rate() const { return impl_->info.samplerate; }

std::span<const double> SoundFile::next() {
  constexpr std::int64_t kFramesAtOnce = 1 << 12;
  const int channels = impl_->info.channels;
  std::vector<double>& samples = impl_->samples;
  samples.resize(kFramesAtOnce * channels);
  const std::int64_t frames =
      std::max<std::int64_t>(sf_readf_double(impl_->file.get(), samples.data(), kFramesAtOnce), 0);
  for (std::int64_t k = 0; k < frames && channels > 1; ++k) {
    const auto frame = samples.begin() + k * channels;
    samples[k] = std::accumulate(frame, frame + channels, 0.0) / channels;
  }
  impl_->frames_read += frames;
  return std::span(samples).first(frames);
}

bool SoundFile::is_truncated() const {
  // The length of an MP3 is only an estimate.
  if ((impl_->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG) return false;
  if (impl_->frames_read < impl_->info.frames) return true;
  // Where it can, the library shortens the claim to what is there, and says so only in its log.
  std::array<char, 1 << 14> log{};
  sf_command(impl_->file.get(), SFC_GET_LOG_INFO, log.data(), log.size());
  return std::ranges::any_of(split(log.data(), '\n'), [](const std::string& line) {
    const bool is_of_samples = line.starts_with("data : ") || line.starts_with(" SSND : ") ||
                               line.starts_with("  Data Size ");
    return is_of_samples && line.find("(should be") != std::string::npos;
  });
}

}  // namespace spiketrace::formats
