#include "fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <string>

#include "base/fail.h"
#include "data/recordings/summary.h"
#include "exchange/checkpoint_file.h"
#include "formats/config.h"
#include "formats/ecf.h"
#include "formats/file.h"
#include "formats/hdf5_file.h"
#include "formats/sound_file.h"
#include "formats/unpack.h"
#include "logic/syntax/fact_rows.h"
#include "logic/syntax/lp.h"
#include "logic/syntax/xlog.h"
#include "recipe/recipe.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::test {
namespace {

/// HDF5 and sounds are for their libraries to parse. A .mat file is checked by us first.
bool is_ours(const std::string& path) {
  const formats::InputFile file(path);
  return !formats::is_hdf5(file) && !formats::is_sound(file);
}

void read_ecf_chunk(const std::string&, std::string_view content) { formats::decode_ecf(content); }

void read_recording(const std::string& path, std::string_view) {
  if (is_ours(path)) data::Summary(path, {});
}

void read_table(const std::string& path, std::string_view content) {
  if (!is_ours(path)) return;
  if (content.size() % 3 == 0)
    data::Summary(path, {.time_unit = "ms", .index_base = content.size() % 2});
  if (content.size() % 3 == 1)
    load_dataset(path, {.binning = {.dt = 0.01, .steps = 5, .crop = Dims{0, 0, 9, 9}}});
  if (content.size() % 3 == 2)
    load_dataset(path, {.binning = {.dt = 0.01, .steps = 5, .crop = Dims{0, 0, 9, 9}},
                        .encoding = {"delta"}});
}

/// As a data set, which may be packed or IDX, and as the intervals of a recording.
void read_dataset(const std::string& path, std::string_view content) {
  const Binning binning{.dt = 0.01, .steps = 5, .crop = Dims{0, 0, 9, 9}};
  if (content.find(',') < content.find('\0')) {
    load_dataset(SPIKETRACE_SOURCE_DIR "/tests/fuzz/seeds/table/plain.txt",
                 {.labels = path, .binning = binning, .recording = {.time_unit = "ms"}});
  } else if (formats::Unpacked(path).read(is_ours)) {
    load_dataset(path, {.binning = binning});
  }
}

void read_model(const std::string& path, std::string_view) {
  const exchange::Checkpoint checkpoint = exchange::read_checkpoint(path);
  recipe::Recipe::from(checkpoint.recipe);
  checkpoint.restore({.threads = 1});
}

void read_settings(const std::string& path, std::string_view) {
  recipe::Recipe::from(formats::read_config(path));
}

/// Up to the text that clingo would ground.
void read_logic(const std::string&, std::string_view content) {
  // These would read other files.
  if (content.find("include") != std::string_view::npos ||
      content.find("use") != std::string_view::npos)
    return;
  logic::Translation lp, xlog, facts;
  const logic::Source source{"a", std::string(content)};
  logic::read_fact_rows(source, {}, facts);
  if (content.find("nn(") != std::string_view::npos) lp.group = xlog.group = 2;
  if (content.size() % 2 == 0) logic::translate_lp({source}, {}, lp);
  if (content.size() % 2 == 1) logic::xlog::translate({source}, {}, xlog);
}

}  // namespace

void parse_as(std::string_view target, std::string_view content) {
  static const std::map<std::string_view, void (*)(const std::string&, std::string_view)> kTargets{
      {"recording", read_recording}, {"ecf", read_ecf_chunk},    {"table", read_table},
      {"dataset", read_dataset},     {"checkpoint", read_model}, {"config", read_settings},
      {"logic", read_logic}};
  const formats::Descriptor file(::memfd_create("fuzzed", 0));
  ensure(::write(file.get(), content.data(), content.size()) == std::ssize(content),
         "the input can be written");
  try {
    kTargets.at(target)(fmt::format("/proc/self/fd/{}", file.get()), content);
  } catch (const InternalError&) {
    throw;
  } catch (const Error&) {
    return;
  }
}

}  // namespace spiketrace::test
