#include "formats/hdf5_table.h"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "formats/ecf.h"
#include "formats/hdf5_handle.h"

namespace spiketrace::formats {
namespace {

constexpr std::int64_t kWidestRow = 1 << 12;
constexpr std::int64_t kLargestChunk = 1 << 30;

std::string member_name(hid_t record, int member) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(record, member),
                                                      H5free_memory);
  return name ? name.get() : "";
}

/// A type of record with only those fields of `stored` that are numbers, each in a slot of 8 bytes.
hid_t numbers_of_record(hid_t stored, const std::string& name) {
  constexpr std::size_t kSlot = 8;
  const int members = checked(H5Tget_nmembers(stored), name);
  const Hdf5Handle record(H5Tcreate(H5T_COMPOUND, kSlot * std::max(members, 1)), name);
  for (int k = 0; k < members; ++k) {
    const Hdf5Handle field(H5Tget_member_type(stored, k), name);
    const Hdf5Handle native(H5Tget_native_type(field, H5T_DIR_ASCEND), name);
    if (number_type_of(native, name))
      checked(H5Tinsert(record, member_name(stored, k).c_str(), kSlot * k, native), name);
  }
  return H5Tcopy(record);
}

bool is_ecf_event(hid_t type, const std::string& name) {
  const Hdf5Handle event(H5Tcreate(H5T_COMPOUND, sizeof(EcfEvent)), name);
  H5Tinsert(event, "x", offsetof(EcfEvent, x), H5T_NATIVE_UINT16);
  H5Tinsert(event, "y", offsetof(EcfEvent, y), H5T_NATIVE_UINT16);
  H5Tinsert(event, "p", offsetof(EcfEvent, p), H5T_NATIVE_INT16);
  H5Tinsert(event, "t", offsetof(EcfEvent, t), H5T_NATIVE_INT64);
  return H5Tequal(type, event) > 0;
}

}  // namespace

Hdf5Table::Hdf5Table(Hdf5Array array, bool is_transposed)
    : array_(std::move(array)), row_axis_(is_transposed && array_.dims().size() == 2 ? 1 : 0) {
  const Hdf5Quiet quiet;
  const Dims& dims = array_.dims();
  if (dims.size() > 2 || std::ranges::any_of(dims, [](std::int64_t size) { return size < 0; }))
    return;
  rows_ = dims.empty() ? 1 : dims[row_axis_];
  find_columns();
  if (!columns_.empty()) choose_blocks();
}

ColumnReader Hdf5Table::reader(Hdf5Table table) {
  return [shared = std::make_shared<Hdf5Table>(std::move(table))](
             std::size_t column, std::int64_t row) { return shared->read(column, row); };
}

void Hdf5Table::find_columns() {
  const std::string& name = array_.name_;
  const std::int64_t across = array_.dims().size() == 2 ? array_.dims()[1 - row_axis_] : 1;
  const Hdf5Handle stored(H5Dget_type(*array_.handle_), name);
  const bool holds_records = H5Tget_class(stored) == H5T_COMPOUND;
  if (across > kWidestRow || (holds_records && array_.dims().size() == 2)) return;
  // Records of numbers alone keep their layout, since the library is slow to move fields.
  type_ = std::make_shared<Hdf5Handle>(H5Tget_native_type(stored, H5T_DIR_ASCEND), name);
  const auto has_only_numbers = [&] {
    for (int k = 0; k < H5Tget_nmembers(*type_); ++k) {
      if (!number_type_of(Hdf5Handle(H5Tget_member_type(*type_, k), name), name)) return false;
    }
    return true;
  };
  if (holds_records && !has_only_numbers())
    type_ = std::make_shared<Hdf5Handle>(numbers_of_record(stored, name), name);
  row_bytes_ = across * static_cast<std::int64_t>(H5Tget_size(*type_));

  if (holds_records) {
    for (int k = 0; k < H5Tget_nmembers(*type_); ++k) {
      const Hdf5Handle field(H5Tget_member_type(*type_, k), name);
      columns_.push_back({*number_type_of(field, name), H5Tget_member_offset(*type_, k)});
      names_.push_back(member_name(*type_, k));
    }
  } else if (const std::optional<DType> type = number_type_of(*type_, name)) {
    for (std::int64_t k = 0; k < across; ++k) columns_.push_back({*type, k * size_of(*type)});
    holds_booleans_ = H5Tget_class(stored) == H5T_ENUM && H5Tget_nmembers(stored) == 2 &&
                      H5Tget_member_index(stored, "TRUE") >= 0;
  }
}

/// A block is made of whole chunks, so that each is unpacked once.
void Hdf5Table::choose_blocks() {
  constexpr std::int64_t kUsualBlock = 1 << 18;
  block_rows_ = std::max<std::int64_t>(kUsualBlock / row_bytes_, 1);
  const Hdf5Handle storage(H5Dget_create_plist(*array_.handle_), array_.name_);
  std::array<hsize_t, 2> chunk{};
  if (H5Pget_nfilters(storage) < 1 || H5Pget_chunk(storage, chunk.size(), chunk.data()) < 1) return;
  const auto chunk_rows = std::max<std::int64_t>(static_cast<std::int64_t>(chunk[row_axis_]), 1);
  is_ecf_ =
      H5Pget_nfilters(storage) == 1 && array_.dims().size() == 1 &&
      H5Pget_filter2(storage, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) == kEcfFilter &&
      is_ecf_event(*type_, array_.name_);
  block_rows_ =
      is_ecf_ ? chunk_rows : std::max<std::int64_t>(block_rows_ / chunk_rows, 1) * chunk_rows;
}

Numbers Hdf5Table::read(std::size_t column, std::int64_t row) {
  ensure(column < width() && row >= 0 && row < rows_, "the cell lies in the table");
  const std::int64_t first = row - row % block_rows_;
  const std::int64_t count = std::min(block_rows_, rows_ - first);
  if (first != block_start_) {
    if (count > kLargestChunk / row_bytes_)
      fail<FileError>("{} has chunks of {} rows, past the limit of {}; write it with smaller ones",
                      array_.name_, block_rows_, format_bytes(kLargestChunk));
    block_start_ = -1;
    block_.resize(count * row_bytes_);
    if (is_ecf_) {
      read_ecf_chunk(first, count);
    } else {
      read_block(first, count);
    }
    block_start_ = first;
  }
  const auto& [type, offset] = columns_[column];
  if (row_axis_ == 0) return Numbers{type, &block_[offset], row_bytes_, count}.from(row - first);
  // The block has the array's own order, and so holds one column after another.
  const auto stride = static_cast<std::int64_t>(size_of(type));
  return Numbers{type, &block_[offset * count], stride, count}.from(row - first);
}

void Hdf5Table::read_block(std::int64_t first, std::int64_t count) {
  const Hdf5Quiet quiet;
  const std::string& name = array_.name_;
  const Dims& dims = array_.dims();
  const Hdf5Handle in_file(H5Dget_space(*array_.handle_), name);
  std::array<hsize_t, 2> start{};
  std::array<hsize_t, 2> size{};
  std::ranges::copy(dims, size.begin());
  start[row_axis_] = first;
  size[row_axis_] = count;
  if (!dims.empty())
    checked(
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr),
        name);
  const Hdf5Handle in_memory(H5Screate_simple(static_cast<int>(dims.size()), size.data(), nullptr),
                             name);
  read_selection(*array_.handle_, *type_, in_memory, in_file, block_.data(), name);
}

/// ECF is no filter of the usual kind: its last chunk unpacks to less than the others, and a filter
/// is not told how much is due. So a chunk is fetched as it is stored, as Prophesee's reader does.
void Hdf5Table::read_ecf_chunk(std::int64_t first, std::int64_t count) {
  const std::string& name = array_.name_;
  const hsize_t start = first;
  std::string chunk;
  std::uint32_t skipped_filters = 0;
  {
    const Hdf5Quiet quiet;
    hsize_t size = 0;
    checked(H5Dget_chunk_storage_size(*array_.handle_, &start, &size), name);
    if (size > 0 && std::cmp_less_equal(size, kLargestChunk)) {
      chunk.resize(size);
      checked(H5Dread_chunk(*array_.handle_, H5P_DEFAULT, &start, &skipped_filters, chunk.data()),
              name);
    }
  }
  if (skipped_filters != 0) return read_block(first, count);
  const std::optional<std::vector<EcfEvent>> events = decode_ecf(chunk);
  if (!events || std::ssize(*events) < count)
    fail<FileError>("{} is damaged: the chunk at event {} cannot be unpacked; use another copy",
                    name, first);
  std::memcpy(block_.data(), events->data(), block_.size());
}

}  // namespace spiketrace::formats
