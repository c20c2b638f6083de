#include "data/sets/folders.h"

#include <algorithm>
#include <regex>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/text_cells.h"
#include "formats/text.h"

namespace spiketrace::data {
namespace {

namespace fs = std::filesystem;

/// Sorted, and without what editors and archivers leave behind.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = lower_case(entry.path().filename().string());
    // A class may well be called "licence plate" or "__background__".
    const bool is_note = name.starts_with("__") || name.starts_with("readme") ||
                         name.starts_with("licen") || name == "thumbs.db" || name == "desktop.ini";
    const bool is_litter_folder = name == "__macosx" || name == "__pycache__" || name == "licenses";
    const bool is_litter =
        name.starts_with('.') || (entry.is_directory() ? is_litter_folder : is_note);
    if (!is_litter) entries.push_back(entry.path());
  }
  if (error) fail<FileError>("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

fs::path intervals_beside(const fs::path& recording) {
  return recording.parent_path() / (recording.stem().string() + "_labels.csv");
}

bool has_intervals_beside(const fs::path& recording) {
  std::error_code ignored;
  return fs::is_regular_file(intervals_beside(recording), ignored);
}

Listing list_with_intervals(const std::vector<fs::path>& recordings) {
  Listing listing;
  for (const fs::path& path : recordings) listing.add(path, read_intervals(intervals_beside(path)));
  return listing;
}

/// Those of a kind that has intervals beside it. One that lacks them is then missed by name.
std::vector<fs::path> recordings_to_cut(std::vector<fs::path> entries) {
  std::set<fs::path> extensions;
  for (const fs::path& entry : entries) {
    if (has_intervals_beside(entry)) extensions.insert(entry.extension());
  }
  std::erase_if(entries, [&](const fs::path& entry) {
    return !extensions.contains(entry.extension()) || entry.string().ends_with("_labels.csv");
  });
  return entries;
}

Listing list_class_folders(const std::vector<fs::path>& entries) {
  Listing listing;
  for (const fs::path& entry : entries) {
    if (!fs::is_directory(entry)) continue;
    for (const fs::path& file : entries_of(entry)) {
      if (fs::is_directory(file))
        fail<FileError>(
            "{} is a folder inside a class's; name the folder that holds one for each class, such "
            "as {}",
            file.string(), entry.string());
      listing.files.push_back({file});
      listing.labels.push_back(entry.filename().string());
    }
  }
  return listing;
}

/// There a folder is one user under one light, and a file is called after its class.
bool is_gesture_of_tonic(const Listing& listing) {
  static const std::regex kUser(R"(user\d\d_[a-z_]+)");
  static const std::regex kClass(R"(\d\d?\.npy)");
  return std::ranges::all_of(listing.files, [](const RecordingFile& file) {
    return std::regex_match(file.path.parent_path().filename().string(), kUser) &&
           std::regex_match(file.path.filename().string(), kClass);
  });
}

void take_as_gesture_of_tonic(Listing& listing, RecordingOptions& options) {
  for (std::size_t k = 0; k < listing.files.size(); ++k)
    listing.labels[k] = listing.files[k].path.stem().string();
  if (!options.columns) options.columns = "x,y,p,t";
  if (!options.time_unit) options.time_unit = "ms";
  listing.notes.emplace_back(
      "the folders are DVS128 Gesture's as tonic has them, so a file's name is its class");
}

void require_recording_for_each_table(const std::vector<fs::path>& entries,
                                      const std::vector<fs::path>& recordings) {
  std::set<fs::path> used;
  for (const fs::path& recording : recordings) used.insert(intervals_beside(recording));
  for (const fs::path& entry : entries) {
    if (entry.string().ends_with("_labels.csv") && !used.contains(entry))
      fail<FileError>(
          "{} has no recording of its name beside it; unpack or add that, or remove this",
          entry.string());
  }
}

}  // namespace

void Listing::add(const fs::path& recording, IntervalTable table) {
  for (const Interval& interval : table.intervals) labels.push_back(interval.label);
  files.push_back({recording, std::move(table.intervals)});
  if (table.note && std::ranges::count(notes, *table.note) == 0) notes.push_back(*table.note);
  warnings.insert(warnings.end(), table.warnings.begin(), table.warnings.end());
}

bool is_gesture_of_spikingjelly(const fs::path& folder) {
  static const std::regex kSample(R"(user\d\d_[a-z_]+_\d+\.npz)");
  const auto is_sample = [](const RecordingFile& file) {
    return std::regex_match(file.path.filename().string(), kSample);
  };
  std::error_code ignored;
  return fs::is_directory(folder, ignored) &&
         fs::canonical(folder, ignored).parent_path().filename() == "events_np" &&
         std::ranges::all_of(list_class_folders(entries_of(folder)).files, is_sample);
}

Listing list_folder(const fs::path& folder, RecordingOptions& options) {
  const std::vector<fs::path> entries = entries_of(folder);
  const std::vector<fs::path> recordings = recordings_to_cut(entries);
  if (!recordings.empty() && fs::exists(folder / "trials_to_train.txt"))
    fail<FileError>(
        "{} holds both the training and the test set; name its trials_to_train.txt, and for the "
        "test its trials_to_test.txt",
        folder.string());
  Listing listing = list_class_folders(entries);
  if (listing.files.empty() && !recordings.empty()) {
    require_recording_for_each_table(entries, recordings);
    return list_with_intervals(recordings);
  }
  if (!recordings.empty())
    listing.warnings.push_back(fmt::format(
        "the folders in {} are taken for classes, so {} and its intervals are not used; to use "
        "those, move the folders away, or list the recordings in a .txt file",
        folder.string(), recordings[0].filename().string()));
  if (listing.files.empty())
    fail<FileError>("{} has no folder with files; give one folder of recordings for each class",
                    folder.string());
  if (is_gesture_of_tonic(listing)) take_as_gesture_of_tonic(listing, options);
  if (is_gesture_of_spikingjelly(folder)) {
    listing.notes.emplace_back(
        "the files are DVS128 Gesture's as SpikingJelly has them, so their clock is the camera's");
    for (RecordingFile& file : listing.files) file.has_camera_clock = true;
  }
  return listing;
}

std::optional<Listing> list_trials(const fs::path& path) {
  constexpr std::uint64_t kLongestList = 1 << 20;
  const formats::InputFile file(path);
  if (lower_case(path.extension().string()) != ".txt" || file.size() > kLongestList ||
      !formats::begins_text(file.head(64)))
    return std::nullopt;
  std::string text = formats::read_text(file);
  std::ranges::replace(text, '\r', '\n');
  std::vector<fs::path> recordings;
  for (const std::string& line : split(text, '\n')) {
    const std::string_view name = trimmed(line, " \t");
    if (!name.empty() && !name.starts_with('#')) recordings.push_back(path.parent_path() / name);
  }
  // What is no list is left to the readers of tables, though its title may be a file's name.
  const auto is_named_alike = [&](const fs::path& recording) {
    return recording.extension() == recordings[0].extension();
  };
  const bool is_list =
      !recordings.empty() &&
      (path.filename().string().starts_with("trials_to_") ||
       (has_intervals_beside(recordings[0]) && std::ranges::all_of(recordings, is_named_alike)));
  return is_list ? std::optional(list_with_intervals(recordings)) : std::nullopt;
}

}  // namespace spiketrace::data
