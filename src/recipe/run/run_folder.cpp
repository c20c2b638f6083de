#include "recipe/run/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fail.h"
#include "recipe/run/launch.h"

namespace spiketrace::recipe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModel = "model.safetensors";
constexpr const char* kUnfinished = "unfinished.safetensors";
constexpr const char* kPrevious = "previous.safetensors";

int open_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    fail<FileError>("cannot create the folder '{}': {}; choose another with --out", folder.string(),
                    error.message());
  }
  if (::access(folder.c_str(), W_OK) != 0) formats::fail_with_errno("write to", folder);
  return ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
}

/// Processes that were launched together may come one after another, or on machines that share no
/// locks. So the first to come leaves its rank in the folder, and no other rank may write there.
void claim_for_rank(const fs::path& folder, std::int64_t rank) {
  const fs::path claim = folder / ".rank";
  const std::string text = std::to_string(rank) + "\n";
  const formats::Descriptor file(
      ::open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() >= 0 ? ::write(file.get(), text.data(), text.size()) < 0 : errno != EEXIST)
    formats::fail_with_errno("write", claim);
  if (formats::InputFile(claim).head(text.size()) == text) return;
  fail<FileError>(
      "{} holds the run of another rank than this one, {}; give each its own --out, or remove {}",
      folder.string(), rank, claim.string());
}

}  // namespace

fs::path model_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / kModel : path;
}

std::optional<fs::path> RunFolder::latest(const fs::path& folder) {
  std::error_code ignored;
  for (const char* name : {kUnfinished, kModel}) {
    if (fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

RunFolder::RunFolder(const fs::path& folder, bool resuming, Observer& observer)
    : folder_(folder), lock_(open_folder(folder)) {
  if (const std::optional<Launch> launch = Launch::find()) claim_for_rank(folder, launch->rank);
  // A file system without locks gives another error, and the run goes ahead.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) {
    formats::remove_partial_writes(folder);
  } else if (errno == EWOULDBLOCK) {
    fail<FileError>(
        "another run is writing to {}; wait for it, or choose another folder with --out",
        folder.string());
  }
  const std::optional<fs::path> earlier = latest(folder);
  file_ = !earlier ? folder / kModel : resuming ? *earlier : folder / kUnfinished;
  if (earlier && !resuming) {
    observer.note(folder.string() +
                  " holds an earlier run, whose model stays until this one has finished");
  }
}

fs::path RunFolder::metrics() const {
  return folder_ / (file_.filename() == kModel ? "metrics.csv" : "unfinished.csv");
}

void RunFolder::finish(Observer& observer) {
  const fs::path model = folder_ / kModel;
  if (file_ == model) return;
  const bool replaces = fs::exists(model);
  if (replaces) fs::rename(model, folder_ / kPrevious);
  fs::rename(file_, model);
  const fs::path own_metrics = metrics();
  file_ = model;
  std::error_code absent;
  fs::rename(metrics(), folder_ / "previous.csv", absent);
  fs::rename(own_metrics, metrics(), absent);
  if (replaces) observer.note("the earlier model is now " + (folder_ / kPrevious).string());
}

}  // namespace spiketrace::recipe
