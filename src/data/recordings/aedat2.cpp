// AEDAT 2.0, as jAER and v2e write it. A record is an address and a time, and what the address's
// bits mean depends on the chip.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {
namespace {

/// Where an address keeps each field. It is no pixel's event if it has any of `other_bits`.
struct AddressLayout {
  int x_first, x_bits, y_first, y_bits, polarity_bit;
  std::uint32_t other_bits;
};

constexpr AddressLayout kDvs128{1, 7, 8, 7, 0, 0x80008000};
constexpr AddressLayout kDvs640{1, 10, 11, 10, 0, 0x80000000};
constexpr AddressLayout kDvs1280{1, 11, 12, 10, 0, 0x80000000};
constexpr AddressLayout kDavis{12, 10, 22, 9, 11, 0x80000400};
/// v2e may mark its noise with the bit of DAVIS's external events.
constexpr AddressLayout kSimulatedDavis{12, 10, 22, 9, 11, 0x80000000};

class Aedat2Decoder final : public BinaryDecoder {
 public:
  explicit Aedat2Decoder(const std::filesystem::path& path) : BinaryDecoder(path) {
    std::string chip;
    bool is_from_v2e = false;
    bool marks_noise = false;
    while (const std::optional<std::string> found = bytes_.take_header_line("#", kRecord)) {
      const std::string line = lower_case(*found);
      if (line.starts_with("# aechip:")) chip = line.substr(line.find_last_of(". :") + 1);
      is_from_v2e |= line.find("aedat2output in v2e") != std::string::npos;
      marks_noise |= line.starts_with("# noise events are labeled");
      if (line.starts_with("#end of ascii header")) break;
    }
    info.format = "AEDAT 2.0";
    info.has_camera_clock = true;
    if (!chip.empty()) {
      use_chip(chip);
    } else if (is_from_v2e) {
      use_v2e_chip(marks_noise);
    } else {
      infer_chip();
    }
  }

  SensorEvent* decode(SensorEvent* out) override { return (this->*decode_)(out); }

 private:
  static constexpr std::size_t kRecord = 8;

  template <AddressLayout Layout>
  SensorEvent* decode_as(SensorEvent* out) {
    const std::string_view records = take_records(kRecord);
    if (records.empty()) return nullptr;
    Unwrapper unwrap = unwrap_;
    for (std::size_t at = 0; at < records.size(); at += kRecord) {
      const std::uint64_t record =
          __builtin_bswap64(formats::load_bytes<std::uint64_t>(&records[at]));
      const std::uint32_t address = record >> 32;
      if ((address & Layout.other_bits) != 0) continue;
      *out++ = {unwrap(static_cast<std::int32_t>(record)),
                static_cast<std::int32_t>(bit_field(address, Layout.x_first, Layout.x_bits)),
                static_cast<std::uint16_t>(bit_field(address, Layout.y_first, Layout.y_bits)),
                static_cast<std::uint16_t>(bit_field(address, Layout.polarity_bit, 1))};
    }
    unwrap_ = unwrap;
    return out;
  }

  template <AddressLayout Layout>
  void use(Sensor sensor) {
    decode_ = &Aedat2Decoder::decode_as<Layout>;
    set_sensor(sensor.width, sensor.height);
  }

  /// `chip` is the name of jAER's class for it, in lower case.
  void use_chip(const std::string& chip) {
    const auto has = [&](const char* part) { return chip.find(part) != std::string::npos; };
    const bool has_two_sensors = has("stereo") || has("cochlea");
    const bool is_alone = !has_two_sensors && !has("multi");
    if (chip.starts_with("dvs128") && has_two_sensors) {
      use<kDvs128>({128, 128});
      info.warnings.push_back(fmt::format(
          "{} is from the two sensors of '{}', and only the first camera's events are read",
          bytes_.name(), chip.substr(0, 40)));
    } else if (chip.starts_with("dvs1280")) {
      use<kDvs1280>({1280, 720});
    } else if (is_alone && (has("dvs128") || chip == "tmpdiff128")) {
      use<kDvs128>({128, 128});
    } else if (chip == "dvs640") {
      use<kDvs640>({640, 480});
    } else if (chip.starts_with("scidvs")) {
      use<kDavis>({112, 126});
    } else if (is_alone && (has("davis") || chip == "dvs240" || chip.starts_with("sbret"))) {
      use<kDavis>(sensor_named(chip));
    } else {
      fail<FileError>(
          "{} is from the chip '{}', and the addresses of one DAVIS, DVS128, DVS240, DVS640, "
          "DVS1280x720SD or SciDVS are read; export it as text",
          bytes_.name(), chip.substr(0, 40));
    }
  }

  /// v2e names no chip. It writes 640 x 480 as a DVS640, and its smaller sizes as a DAVIS.
  void use_v2e_chip(bool marks_noise) {
    if (fitting_layouts().davis) return use<kSimulatedDavis>({});
    if (marks_noise)
      fail<FileError>(
          "{} is from v2e at 640 x 480, where the mark on noise overwrites a bit of x; write it "
          "again without --label_signal_noise",
          bytes_.name());
    use<kDvs640>({640, 480});
  }

  void infer_chip() {
    const Fits fits = fitting_layouts();
    const char* name = nullptr;
    if (fits.dvs128) {
      use<kDvs128>({128, 128});
      name = "DVS128";
    } else if (fits.davis) {
      use<kDavis>({});
      name = "DAVIS";
    } else if (fits.dvs640) {
      use<kDvs640>({640, 480});
      name = "DVS640";
    } else {
      fail<FileError>(
          "{} names no chip, and its addresses are not those of a DVS128, DAVIS or DVS640; add a "
          "line such as '# AEChip: DAVIS346' to its header",
          bytes_.name());
    }
    info.warnings.push_back(fmt::format(
        "{} has no '# AEChip:' line; its addresses are those of a {}", bytes_.name(), name));
  }

  struct Fits {
    bool dvs128 = true;
    bool davis = true;
    bool dvs640 = true;
  };

  /// Which chips could have written the first addresses.
  Fits fitting_layouts() {
    const std::string_view head = bytes_.peek(4096 * kRecord);
    Fits fits;
    for (std::size_t at = 0; at + kRecord <= head.size(); at += kRecord) {
      const std::uint32_t address =
          __builtin_bswap32(formats::load_bytes<std::uint32_t>(&head[at]));
      fits.dvs128 &= address >> 16 == 0;
      // Only frames and external events use a DAVIS's lowest bits.
      const bool is_external = address >> 3 == 0x400 >> 3;
      fits.davis &= address >> 31 != 0 || is_external || bit_field(address, 0, 10) == 0;
      fits.dvs640 &= bit_field(address, 1, 10) < 640 && address >> 11 < 480;
    }
    return fits;
  }

  SensorEvent* (Aedat2Decoder::*decode_)(SensorEvent*) = nullptr;
  Unwrapper unwrap_{32};
};

}  // namespace

std::unique_ptr<Decoder> open_aedat2(const std::filesystem::path& path) {
  return std::make_unique<Aedat2Decoder>(path);
}

}  // namespace spiketrace::data
