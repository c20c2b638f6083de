// libmatio reports through one global function. So each call that reads a file is made under a
// ForkDelay, with which threads take turns.

#include <matio.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"
#include "formats/hdf5_handle.h"
#include "formats/mat5_check.h"
#include "formats/mat_file.h"

namespace spiketrace::formats {
namespace {

/// The library's first complaint. It may well go on after one, and return numbers.
thread_local std::string mat_complaint;

void listen_to_matio() {
  // The library would also take over HDF5's reports.
  const Hdf5Quiet keeps_reports;
  mat_complaint.clear();
  // The message is const in later versions.
  Mat_LogInitFunc("spiketrace", [](int level, auto* message) {
    const bool is_error = (level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL)) != 0;
    if (is_error && mat_complaint.empty()) mat_complaint = message;
  });
}

[[noreturn]] void fail_in_matio(const std::string& file) {
  const std::string cause = mat_complaint.substr(0, mat_complaint.find('\n'));
  fail<FileError>("cannot read {}: {}; if it is truncated or damaged, copy or save it again", file,
                  cause.empty() ? "libmatio gives no reason" : cause);
}

std::optional<DType> type_of_class(matio_classes matlab_class) {
  switch (matlab_class) {
    case MAT_C_DOUBLE: return DType::float64;
    case MAT_C_SINGLE: return DType::float32;
    case MAT_C_INT8: return DType::int8;
    case MAT_C_INT16: return DType::int16;
    case MAT_C_INT32: return DType::int32;
    case MAT_C_INT64: return DType::int64;
    case MAT_C_UINT8: return DType::uint8;
    case MAT_C_UINT16: return DType::uint16;
    case MAT_C_UINT32: return DType::uint32;
    case MAT_C_UINT64: return DType::uint64;
    default: return std::nullopt;
  }
}

/// A variable's parts are loaded together, when the first is asked for.
struct MatioVariable {
  Numbers numbers(const matvar_t& part, std::int64_t count) {
    if (!is_loaded) {
      const ForkDelay turn;
      listen_to_matio();
      if (Mat_VarReadDataAll(file.get(), whole.get()) != 0 || !mat_complaint.empty())
        fail_in_matio(file_name);
      is_loaded = true;
    }
    const std::optional<DType> type = type_of_class(part.class_type);
    if (!type || part.data == nullptr || std::cmp_less(part.nbytes / size_of(*type), count))
      fail_in_matio(file_name);
    return {*type, static_cast<const char*>(part.data), static_cast<std::int64_t>(size_of(*type)),
            count};
  }

  std::string file_name;
  std::shared_ptr<mat_t> file;
  std::shared_ptr<matvar_t> whole;
  bool is_loaded = false;
};

/// MATLAB stores a matrix column by column.
ColumnReader columns_of_matrix(std::shared_ptr<MatioVariable> variable, const matvar_t* matrix,
                               bool is_upright) {
  return
      [variable = std::move(variable), matrix, is_upright](std::size_t column, std::int64_t row) {
        const auto height = static_cast<std::int64_t>(matrix->dims[0]);
        const auto width = static_cast<std::int64_t>(matrix->dims[1]);
        const Numbers all = variable->numbers(*matrix, height * width);
        Numbers one = all.from(static_cast<std::int64_t>(column) * (is_upright ? height : 1));
        one.stride *= is_upright ? 1 : height;
        one.count = is_upright ? height : width;
        return one.from(row);
      };
}

/// `array` is null for a cell or a field that was never set.
MatValue describe_matio_array(const std::shared_ptr<MatioVariable>& variable, matvar_t* array,
                              const char* name) {
  MatValue value{.name = name == nullptr ? "" : name};
  if (array == nullptr || array->class_type == MAT_C_EMPTY) return value;
  value.kind = MatValue::Kind::other;
  if (array->rank < 2 || array->dims == nullptr) return value;
  value.dims.assign(array->dims, array->dims + array->rank);
  if (type_of_class(array->class_type) && array->isComplex == 0) {
    value.kind = MatValue::Kind::numbers;
    value.columns = [variable, array](bool is_upright) {
      return columns_of_matrix(variable, array, is_upright);
    };
  }
  const bool is_cell = array->class_type == MAT_C_CELL;
  if ((!is_cell && array->class_type != MAT_C_STRUCT) || array->data == nullptr) return value;
  const std::span parts(static_cast<matvar_t**>(array->data), array->nbytes / sizeof(matvar_t*));
  const std::size_t fields = is_cell ? 1 : Mat_VarGetNumberOfFields(array);
  char* const* const names = is_cell ? nullptr : Mat_VarGetStructFieldnames(array);
  if (parts.empty() || fields == 0 || std::cmp_not_equal(parts.size() / fields, value.size()))
    return value;
  value.kind = is_cell ? MatValue::Kind::cells : MatValue::Kind::structs;
  for (std::size_t k = 0; k < parts.size(); ++k)
    value.parts.push_back(
        describe_matio_array(variable, parts[k], names == nullptr ? nullptr : names[k % fields]));
  return value;
}

}  // namespace

std::vector<MatValue> read_mat5(const InputFile& file) {
  check_mat5(file);
  const ForkDelay turn;
  listen_to_matio();
  mat_t* const opened = Mat_Open(file.name().c_str(), MAT_ACC_RDONLY);
  if (opened == nullptr) fail_in_matio(file.name());
  const std::shared_ptr<mat_t> shared(opened, Mat_Close);
  std::vector<MatValue> variables;
  while (matvar_t* const found = Mat_VarReadNextInfo(opened)) {
    const auto variable =
        std::make_shared<MatioVariable>(MatioVariable{file.name(), shared, {found, Mat_VarFree}});
    // What has no name belongs to MATLAB's objects, of which the library may complain.
    if (found->name == nullptr || *found->name == '\0') {
      mat_complaint.clear();
    } else if (mat_complaint.empty()) {
      variables.push_back(describe_matio_array(variable, found, found->name));
    } else {
      break;
    }
  }
  if (!mat_complaint.empty()) fail_in_matio(file.name());
  return variables;
}

}  // namespace spiketrace::formats
