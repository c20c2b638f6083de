#include "io/hdf5_file.h"

#include <hdf5.h>

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "io/encoding.h"

namespace spiketrace::io {
namespace {

/// Compression lets a small file claim any size, so the file's own gives no bound.
constexpr std::int64_t kMaxWholeArray = std::int64_t{1} << 28;

/// Keeps the library from printing its errors while this lives.
class Quiet {
 public:
  Quiet() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

std::string root_cause() {
  std::string cause = "unknown cause";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause;
}

/// Passes on what a call of the library returned, unless that means failure.
template <class Status>
Status checked(Status status, const std::string& name) {
  if (status < 0) {
    fail<FileError>("cannot read {}: {}; if it is truncated or damaged, copy or write it again",
                    name, root_cause());
  }
  return status;
}

bool is_number(hid_t type) {
  return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

bool is_little_endian_half(hid_t type) {
  return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15 &&
         H5Tget_order(type) == H5T_ORDER_LE;
}

/// Variable-length arrays that the library allocates.
struct Rows {
  explicit Rows(std::size_t count) : rows(count) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() {
    for (const hvl_t& row : rows) H5free_memory(row.p);
  }

  std::vector<hvl_t> rows;
};

}  // namespace

class Hdf5Handle {
 public:
  Hdf5Handle(hid_t id, const std::string& name) : id_(checked(id, name)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

Hdf5File::Hdf5File(const std::filesystem::path& path) : name_(path.string()) {
  const Quiet quiet;
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), name_);
  // Many cluster file systems have no locks, and reading needs none.
  H5Pset_file_locking(access, false, true);
  handle_ = std::make_shared<Hdf5Handle>(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), name_);
}

bool Hdf5File::has(const std::string& path) const {
  const Quiet quiet;
  return H5Lexists(*handle_, path.c_str(), H5P_DEFAULT) > 0;
}

Hdf5Array::Hdf5Array(const Hdf5File& file, const std::string& path)
    : name_(fmt::format("'{}' in {}", path, file.name())) {
  const Quiet quiet;
  handle_ = std::make_shared<Hdf5Handle>(H5Dopen2(*file.handle_, path.c_str(), H5P_DEFAULT), name_);
  const Hdf5Handle space(H5Dget_space(*handle_), name_);
  std::vector<hsize_t> dims(checked(H5Sget_simple_extent_ndims(space), name_));
  checked(H5Sget_simple_extent_dims(space, dims.data(), nullptr), name_);
  dims_.assign(dims.begin(), dims.end());
}

Tensor Hdf5Array::read() const {
  const Quiet quiet;
  if (!is_number(Hdf5Handle(H5Dget_type(*handle_), name_))) {
    fail<FileError>("{} holds something other than numbers; store integers or floats", name_);
  }
  if (element_count(dims_) > kMaxWholeArray) {
    fail<FileError>("{} has the shape {}, past the limit of {} numbers; split it", name_,
                    to_string(dims_), kMaxWholeArray);
  }
  Tensor array(DType::float64, dims_);
  checked(H5Dread(*handle_, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.bytes().data()),
          name_);
  return array;
}

std::vector<std::vector<double>> Hdf5Array::read_rows(std::int64_t first,
                                                      std::int64_t count) const {
  const Quiet quiet;
  const Hdf5Handle stored(H5Dget_type(*handle_), name_);
  if (dims_.size() != 1 || H5Tget_class(stored) != H5T_VLEN ||
      !is_number(Hdf5Handle(H5Tget_super(stored), name_))) {
    fail<FileError>(
        "{} must list a variable-length array of numbers for each sample; see "
        "h5py.vlen_dtype",
        name_);
  }
  // The library widens float16 bit by bit, many times slower than widen_half.
  const Hdf5Handle element(H5Tget_super(stored), name_);
  const bool half = is_little_endian_half(element);
  const Hdf5Handle type(H5Tvlen_create(half ? hid_t{element} : H5T_NATIVE_DOUBLE), name_);

  const hsize_t start = first;
  const hsize_t size = count;
  const Hdf5Handle in_file(H5Dget_space(*handle_), name_);
  const Hdf5Handle in_memory(H5Screate_simple(1, &size, nullptr), name_);
  checked(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, nullptr, &size, nullptr), name_);
  Rows raw(count);
  checked(H5Dread(*handle_, type, in_memory, in_file, H5P_DEFAULT, raw.rows.data()), name_);

  std::vector<std::vector<double>> rows;
  for (const hvl_t& row : raw.rows) {
    double* numbers = rows.emplace_back(row.len).data();
    if (half) {
      std::ranges::transform(std::span(static_cast<const std::uint16_t*>(row.p), row.len), numbers,
                             widen_half);
    } else {
      std::copy_n(static_cast<const double*>(row.p), row.len, numbers);
    }
  }
  return rows;
}

}  // namespace spiketrace::io
