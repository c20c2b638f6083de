#include "formats/hdf5_file.h"

#include <hdf5.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "base/fail.h"
#include "formats/bytes.h"
#include "formats/hdf5_filters.h"
#include "formats/hdf5_handle.h"
#include "formats/signatures.h"

namespace spiketrace::formats {
namespace {

/// Compression lets a small file claim any size, so the file's own gives no bound.
constexpr std::int64_t kMaxWholeArray = std::int64_t{1} << 28;
constexpr std::size_t kLongestText = 1 << 12;

std::string root_cause() {
  std::string cause = "unknown cause";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause;
}

[[noreturn]] void fail_to_read(const std::string& name, const std::string& cause) {
  fail<FileError>("cannot read {}: {}; if it is truncated or damaged, copy or write it again", name,
                  cause);
}

bool is_number(hid_t type) {
  return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

bool is_little_endian_half(hid_t type) {
  return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15 &&
         H5Tget_order(type) == H5T_ORDER_LE;
}

/// The texts in `stored`, which the library has filled with entries of `type`.
std::vector<std::string> take_texts(hid_t type, std::string& stored) {
  const std::size_t size = H5Tget_size(type);
  const bool is_pointer = H5Tis_variable_str(type) > 0;
  std::vector<std::string> texts;
  for (std::size_t at = 0; at < stored.size(); at += size) {
    char* text = &stored[at];
    if (is_pointer) std::memcpy(static_cast<void*>(&text), &stored[at], sizeof text);
    texts.push_back(
        text == nullptr ? "" : std::string(text, strnlen(text, is_pointer ? kLongestText : size)));
    if (is_pointer) H5free_memory(text);
  }
  return texts;
}

H5I_type_t kind_of_object(hid_t file, const std::string& path) {
  const Hdf5Quiet quiet;
  const hid_t object = H5Oopen(file, path.c_str(), H5P_DEFAULT);
  return object < 0 ? H5I_BADID : H5Iget_type(Hdf5Handle(object, path));
}

}  // namespace

void fail_in_hdf5(const std::string& name) { fail_to_read(name, root_cause()); }

/// A filter may have been passed over for every chunk, so a missing one is named only on failure.
void read_selection(hid_t array, hid_t type, hid_t in_memory, hid_t in_file, void* out,
                    const std::string& name) {
  if (H5Dread(array, type, in_memory, in_file, H5P_DEFAULT, out) >= 0) return;
  const std::string cause = root_cause();
  require_filters(array, name);
  fail_to_read(name, cause);
}

std::optional<DType> number_type_of(hid_t type, const std::string& name) {
  const std::size_t bytes = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ENUM) return number_type_of(Hdf5Handle(H5Tget_super(type), name), name);
  if (kind == H5T_FLOAT && (bytes == 4 || bytes == 8))
    return bytes == 4 ? DType::float32 : DType::float64;
  if (kind != H5T_INTEGER || bytes > 8 || !std::has_single_bit(bytes)) return std::nullopt;
  const bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
  return parse_dtype(fmt::format("{}{}", is_signed ? "int" : "uint", 8 * bytes));
}

bool is_hdf5(const InputFile& file) {
  // A user block of 512 bytes, or of twice that and so on, may come before the signature.
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  for (std::uint64_t at = 0; at + kSignature.size() <= file.size(); at = at == 0 ? 512 : 2 * at) {
    if (file.read_text(at, kSignature.size(), "its signature") != kSignature) continue;
    // That is also where a tar archive keeps its members.
    return at == 0 || !is_tar(file);
  }
  return false;
}

Hdf5File::Hdf5File(const std::filesystem::path& path) : name_(path.string()) {
  const Hdf5Quiet quiet;
  register_filters();
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), name_);
  // Many cluster file systems have no locks, and reading needs none.
  H5Pset_file_locking(access, false, true);
  handle_ = std::make_shared<Hdf5Handle>(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), name_);
}

bool Hdf5File::has(const std::string& path) const {
  const Hdf5Quiet quiet;
  return H5Lexists(*handle_, path.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> Hdf5File::members(const std::string& group) const {
  return members_of(*handle_, group, name_);
}

std::vector<std::string> members_of(hid_t parent, const std::string& group,
                                    const std::string& name) {
  const Hdf5Quiet quiet;
  std::vector<std::string> names;
  const auto keep = [](hid_t, const char* member, const H5L_info_t* link, void* list) {
    // Any other kind of link could name another file.
    if (link->type == H5L_TYPE_HARD)
      static_cast<std::vector<std::string>*>(list)->emplace_back(member);
    return herr_t{0};
  };
  checked(H5Literate_by_name(parent, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, keep,
                             &names, H5P_DEFAULT),
          fmt::format("'{}' in {}", group, name));
  return names;
}

bool Hdf5File::is_group(const std::string& path) const {
  return kind_of_object(*handle_, path) == H5I_GROUP;
}

bool Hdf5File::is_array(const std::string& path) const {
  return kind_of_object(*handle_, path) == H5I_DATASET;
}

std::optional<std::string> Hdf5File::text_attribute(const std::string& key) const {
  return formats::text_attribute(*handle_, key, name_);
}

std::optional<std::string> text_attribute(hid_t object, const std::string& key,
                                          const std::string& name) {
  const Hdf5Quiet quiet;
  if (H5Aexists(object, key.c_str()) <= 0) return std::nullopt;
  const Hdf5Handle attribute(H5Aopen(object, key.c_str(), H5P_DEFAULT), name);
  const Hdf5Handle type(H5Aget_type(attribute), name);
  const Hdf5Handle space(H5Aget_space(attribute), name);
  const std::size_t size = H5Tget_size(type);
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1 || size == 0 ||
      size > kLongestText)
    return std::nullopt;
  std::string stored(size, '\0');
  checked(H5Aread(attribute, type, stored.data()), name);
  return take_texts(type, stored)[0];
}

Hdf5Array::Hdf5Array(const Hdf5File& file, const std::string& path)
    : name_(fmt::format("'{}' in {}", path, file.name())) {
  const Hdf5Quiet quiet;
  handle_ = std::make_shared<Hdf5Handle>(H5Dopen2(file.handle(), path.c_str(), H5P_DEFAULT), name_);
  read_dims();
}

Hdf5Array::Hdf5Array(std::shared_ptr<const Hdf5Handle> handle, std::string name)
    : name_(std::move(name)), handle_(std::move(handle)) {
  read_dims();
}

void Hdf5Array::read_dims() {
  const Hdf5Quiet quiet;
  const Hdf5Handle space(H5Dget_space(*handle_), name_);
  std::vector<hsize_t> dims(checked(H5Sget_simple_extent_ndims(space), name_));
  checked(H5Sget_simple_extent_dims(space, dims.data(), nullptr), name_);
  dims_.assign(dims.begin(), dims.end());
}

Tensor Hdf5Array::read() const {
  const Hdf5Quiet quiet;
  if (!is_number(Hdf5Handle(H5Dget_type(*handle_), name_))) {
    fail<FileError>("{} holds something other than numbers; store integers or floats", name_);
  }
  if (element_count(dims_) > kMaxWholeArray) {
    fail<FileError>("{} has the shape {}, past the limit of {} numbers; split it", name_,
                    to_string(dims_), kMaxWholeArray);
  }
  Tensor array(DType::float64, dims_);
  read_selection(*handle_, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, array.bytes().data(), name_);
  return array;
}

struct Hdf5Rows::Stored {
  explicit Stored(std::size_t count) : rows(count) {}
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;
  ~Stored() {
    const Hdf5Quiet quiet;
    for (const hvl_t& row : rows) H5free_memory(row.p);
  }

  /// The library allocates each.
  std::vector<hvl_t> rows;
  /// Nothing for float16.
  std::optional<DType> type;
};

void Hdf5Rows::widen(std::int64_t row, std::vector<double>& numbers) const {
  const auto [size, first] = stored_->rows[row];
  numbers.resize(size);
  if (const std::optional<DType>& type = stored_->type) {
    const auto stride = static_cast<std::int64_t>(size_of(*type));
    Numbers{*type, static_cast<const char*>(first), stride, std::ssize(numbers)}.copy_to(numbers);
  } else {
    widen_halves({static_cast<const std::uint16_t*>(first), size}, numbers);
  }
}

Hdf5Rows Hdf5Array::read_rows(std::int64_t first, std::int64_t count) const {
  const Hdf5Quiet quiet;
  const Hdf5Handle stored(H5Dget_type(*handle_), name_);
  if (dims_.size() != 1 || H5Tget_class(stored) != H5T_VLEN ||
      !is_number(Hdf5Handle(H5Tget_super(stored), name_))) {
    fail<FileError>(
        "{} must list a variable-length array of numbers for each sample; see "
        "h5py.vlen_dtype",
        name_);
  }
  // The library widens float16 bit by bit, many times slower than widen_halves.
  const Hdf5Handle element(H5Tget_super(stored), name_);
  const auto rows = std::make_shared<Hdf5Rows::Stored>(count);
  const Hdf5Handle native(H5Tget_native_type(element, H5T_DIR_ASCEND), name_);
  hid_t wanted = element;
  if (!is_little_endian_half(element)) {
    wanted = number_type_of(native, name_) ? hid_t{native} : H5T_NATIVE_DOUBLE;
    rows->type = number_type_of(wanted, name_);
  }
  const Hdf5Handle type(H5Tvlen_create(wanted), name_);

  const hsize_t start = first;
  const hsize_t size = count;
  const Hdf5Handle in_file(H5Dget_space(*handle_), name_);
  const Hdf5Handle in_memory(H5Screate_simple(1, &size, nullptr), name_);
  checked(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, nullptr, &size, nullptr), name_);
  read_selection(*handle_, type, in_memory, in_file, rows->rows.data(), name_);
  return Hdf5Rows(rows);
}

int Hdf5Array::row_precision() const {
  const Hdf5Quiet quiet;
  const Hdf5Handle stored(H5Dget_type(*handle_), name_);
  if (H5Tget_class(stored) != H5T_VLEN) return std::numeric_limits<double>::digits;
  const Hdf5Handle element(H5Tget_super(stored), name_);
  return float_precision(H5Tget_class(element) == H5T_FLOAT ? H5Tget_size(element)
                                                            : sizeof(double));
}

bool Hdf5Array::holds_text() const {
  const Hdf5Quiet quiet;
  return H5Tget_class(Hdf5Handle(H5Dget_type(*handle_), name_)) == H5T_STRING;
}

std::vector<std::string> Hdf5Array::read_texts(std::int64_t most) const {
  const Hdf5Quiet quiet;
  const Hdf5Handle type(H5Dget_type(*handle_), name_);
  const std::int64_t count = element_count(dims_);
  const std::size_t size = H5Tget_size(type);
  if (!holds_text() || count > most || size > kLongestText)
    fail<FileError>("{} has the shape {}; give at most {} short texts", name_, to_string(dims_),
                    most);
  std::string stored(count * size, '\0');
  read_selection(*handle_, type, H5S_ALL, H5S_ALL, stored.data(), name_);
  return take_texts(type, stored);
}

}  // namespace spiketrace::formats
