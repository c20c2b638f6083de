#include "backends/gpu/tuning.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::gpu {
namespace {

struct TuningField {
  const char* name;
  std::int64_t Tuning::* field;
  std::int64_t least, most;
  bool is_power_of_two = false;
};

constexpr std::int64_t kAnySize = std::int64_t{1} << 40;
constexpr std::array kTuningFields{
    TuningField{"lanes", &Tuning::lanes, 32, 1024, true},
    TuningField{"widest", &Tuning::widest, 0, 1 << 24},
    TuningField{"in_flight", &Tuning::in_flight, 1, 32},
    TuningField{"tile_above", &Tuning::tile_above, 0, kAnySize},
    TuningField{"step_tile_above", &Tuning::step_tile_above, 0, kAnySize},
    TuningField{"step_tile_height", &Tuning::step_tile_height, 1, 4, true},
    TuningField{"on_chip", &Tuning::on_chip, 0, 1},
    TuningField{"graphs", &Tuning::graphs, 0, 1}};

void set_field(Tuning& tuning, const std::string& setting) {
  const std::string name = setting.substr(0, setting.find('='));
  const auto* const found = std::ranges::find(kTuningFields, name, &TuningField::name);
  if (found == kTuningFields.end()) {
    std::vector<std::string> names(kTuningFields.size());
    std::ranges::transform(kTuningFields, names.begin(), &TuningField::name);
    fail("SPIKETRACE_GPU_TUNING has no setting '{}'; {}", name, suggest(name, names));
  }
  const std::string text = setting.substr(std::min(name.size() + 1, setting.size()));
  std::int64_t value = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  if (*end != '\0' || value < found->least || value > found->most ||
      (found->is_power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(value)))) {
    fail("SPIKETRACE_GPU_TUNING sets {} to '{}'; give {} from {} to {}", name, text,
         found->is_power_of_two ? "a power of two" : "a whole number", found->least, found->most);
  }
  tuning.*found->field = value;
}

}  // namespace

Tuning Tuning::from_environment() {
  Tuning tuning;
  const char* const text = std::getenv("SPIKETRACE_GPU_TUNING");
  for (const std::string& setting : split(text == nullptr ? "" : text, ',')) {
    if (!setting.empty()) set_field(tuning, setting);
  }
  return tuning;
}

}  // namespace spiketrace::gpu
