// In version 7.3 every value is an HDF5 object, whose attribute MATLAB_class says what it is. An
// array has its axes reversed, a cell array holds references to its cells, and a struct is a group
// of its fields. In an array of structs, each field is an array of references and has no class.
//
// libmatio is not used for this version: it loads whole variables, and its release 1.5.23 misreads
// the classes in files that Python wrote.

#include <hdf5.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "formats/hdf5_handle.h"
#include "formats/hdf5_table.h"
#include "formats/mat_file.h"

namespace spiketrace::formats {
namespace {

class Mat73Reader {
 public:
  explicit Mat73Reader(const std::string& path) : file_(path) {}

  std::vector<MatValue> read_variables() {
    std::vector<MatValue> variables;
    for (const std::string& name : file_.members("/")) {
      // "#refs#" holds what cells refer to.
      if (!name.starts_with('#'))
        variables.push_back(read_value(name, reference_to(file_.handle(), name), 0));
    }
    return variables;
  }

 private:
  using Object = std::shared_ptr<const Hdf5Handle>;

  static Object open(const Hdf5File& file, hobj_ref_t reference) {
    const Hdf5Quiet quiet;
    return std::make_shared<Hdf5Handle>(
        H5Rdereference2(file.handle(), H5P_DEFAULT, H5R_OBJECT, &reference), file.name());
  }

  hobj_ref_t reference_to(hid_t group, const std::string& name) const {
    hobj_ref_t reference = 0;
    checked(H5Rcreate(&reference, group, name.c_str(), H5R_OBJECT, -1), file_.name());
    return reference;
  }

  /// References may run in a circle.
  void require_room(std::int64_t values, int depth) const {
    constexpr std::int64_t kMostValues = 1 << 20;
    constexpr int kDeepest = 64;
    if (values > kMostValues - values_ || depth > kDeepest)
      fail<FileError>(
          "{} is past the limits of {} cells and fields, nested {} deep; save the events in a file "
          "of their own",
          file_.name(), kMostValues, kDeepest);
  }

  MatValue read_value(std::string name, hobj_ref_t reference, int depth) {
    require_room(1, depth);
    ++values_;
    const Object object = open(file_, reference);
    const std::string matlab_class =
        text_attribute(*object, "MATLAB_class", file_.name()).value_or("");
    MatValue value{.name = std::move(name), .kind = MatValue::Kind::other, .dims = {1, 1}};
    if (H5Iget_type(*object) == H5I_GROUP && matlab_class == "struct")
      read_structs(*object, value, depth);
    if (H5Iget_type(*object) != H5I_DATASET) return value;
    if (H5Aexists(*object, "MATLAB_empty") > 0) return {.name = value.name};

    const Hdf5Array array(object, file_.name());
    value.dims.assign(array.dims().rbegin(), array.dims().rend());
    if (matlab_class == "cell") {
      value.kind = MatValue::Kind::cells;
      for (const hobj_ref_t cell : read_references(*object, value.size()))
        value.parts.push_back(read_value("", cell, depth + 1));
    } else if (holds_real_numbers(*object, matlab_class)) {
      value.kind = MatValue::Kind::numbers;
      value.columns = [file = file_, reference](bool is_upright) {
        return Hdf5Table::reader(Hdf5Table({open(file, reference), file.name()}, is_upright));
      };
    }
    return value;
  }

  bool holds_real_numbers(hid_t array, const std::string& matlab_class) const {
    const H5T_class_t stored = H5Tget_class(Hdf5Handle(H5Dget_type(array), file_.name()));
    return (stored == H5T_INTEGER || stored == H5T_FLOAT) &&
           (matlab_class == "double" || matlab_class == "single" || matlab_class == "logical" ||
            matlab_class.starts_with("int") || matlab_class.starts_with("uint"));
  }

  void read_structs(hid_t group, MatValue& structs, int depth) {
    const std::vector<std::string> names = members_of(group, ".", file_.name());
    // For each field, its value in each struct.
    std::vector<std::vector<hobj_ref_t>> fields;
    for (const std::string& name : names) {
      const hobj_ref_t reference = reference_to(group, name);
      const Object field = open(file_, reference);
      if (H5Aexists(*field, "MATLAB_class") > 0) {
        fields.push_back({reference});
      } else {
        const Dims dims = Hdf5Array(field, file_.name()).dims();
        structs.dims.assign(dims.rbegin(), dims.rend());
        require_room(structs.size() * std::min<std::int64_t>(std::ssize(names), 1 << 10), depth);
        fields.push_back(read_references(*field, structs.size()));
      }
    }
    const auto is_whole = [&](const auto& field) { return std::ssize(field) == structs.size(); };
    if (fields.empty() || structs.size() == 0 || !std::ranges::all_of(fields, is_whole)) return;
    structs.kind = MatValue::Kind::structs;
    for (std::int64_t index = 0; index < structs.size(); ++index) {
      for (std::size_t k = 0; k < names.size(); ++k)
        structs.parts.push_back(read_value(names[k], fields[k][index], depth + 1));
    }
  }

  std::vector<hobj_ref_t> read_references(hid_t array, std::int64_t count) const {
    require_room(count, 0);
    std::vector<hobj_ref_t> references(count);
    if (count > 0)
      read_selection(array, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, references.data(), file_.name());
    return references;
  }

  Hdf5File file_;
  std::int64_t values_ = 0;
};

}  // namespace

std::vector<MatValue> read_mat73(const InputFile& file) {
  const Hdf5Quiet quiet;
  return Mat73Reader(file.name()).read_variables();
}

}  // namespace spiketrace::formats
