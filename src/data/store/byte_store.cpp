#include "data/store/byte_store.h"

#include "base/copy_bytes.h"

namespace spiketrace::data {

void ByteStore::put(std::int64_t index, std::span<const std::byte> bytes) {
  if (index >= std::ssize(entries_)) entries_.resize(index + 1);
  Entry& entry = entries_[index];
  if (fits_in_memory(bytes.size())) {
    entry.bytes.assign(bytes.begin(), bytes.end());
    room_ -= bytes.size();
  } else {
    if (!file_) file_.emplace();
    entry.offset = file_->append(bytes);
  }
  entry.size = bytes.size();
}

std::optional<std::size_t> ByteStore::size_of(std::int64_t index) const {
  return index < std::ssize(entries_) ? entries_[index].size : std::nullopt;
}

void ByteStore::get(std::int64_t index, std::span<std::byte> bytes) const {
  const Entry& entry = entries_[index];
  if (entry.bytes.size() < bytes.size()) return file_->read(entry.offset, bytes);
  copy_bytes(entry.bytes, bytes.data());
}

}  // namespace spiketrace::data
