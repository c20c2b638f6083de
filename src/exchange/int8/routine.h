#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "backends/c/arrays.h"

namespace spiketrace::exchange::int8 {

double largest_magnitude(const std::vector<double>& values);

/// The body of one C function on rows of integers, which is built a row at a time. It knows what
/// each row reads and nothing of what it means. Formulas that can share a loop do, and keep their
/// values in local variables; only what another loop or a kernel reads gets an array, which later
/// rows use again.
class Routine {
 public:
  using Row = std::int32_t;
  /// Gives the statements that fill the array `out` from the array `in`.
  using Kernel = std::function<std::string(const std::string& in, const std::string& out)>;

  /// The names of its arrays begin with `prefix`.
  explicit Routine(std::string prefix) : prefix_(std::move(prefix)) {}

  /// An array that somebody else declares.
  Row array(std::string name, std::int64_t width, c::Type type);
  /// `values` are repeated to fill the width. `label` is for the name of their array.
  Row constant(std::string_view label, const std::vector<double>& values, std::int64_t width);
  /// `text` is a C expression, with {0}, {1} and {2} for its operands' entries, as int32_t.
  Row formula(std::string text, std::vector<Row> operands, c::Type type);
  Row kernel(Kernel write, Row operand, std::int64_t width, c::Type type);
  /// Overwrites an array with a row, once all that reads its old values has done so.
  void store(Row array, Row value);

  /// Declares a constant array of the narrowest type, unless it has been, and returns its name.
  std::string table(std::string_view label, const std::vector<double>& values);
  c::Type type_of(Row row) const { return rows_[row].type; }
  /// `prefix`_`label`, with a number that makes it unique.
  std::string new_name(std::string_view label);

  /// The statements. Call it once, when all rows are there.
  std::string finish();

  c::Arrays arrays;

 private:
  enum class Kind : std::uint8_t { array, constant, formula, kernel, store };

  struct Item {
    Kind kind = Kind::array;
    std::int64_t width = 0;
    c::Type type;
    std::vector<Row> operands;
    /// A formula's expression, or what a constant's entry `i` is.
    std::string text;
    /// Empty while it needs none. A store's is the one that it overwrites.
    std::string array;
    Kernel write;
    /// A stage runs its kernels, and then one loop for each width of its formulas and stores.
    std::int32_t stage = 0;
  };

  Row add(Item item);
  /// A formula with the same entries.
  Row copied(Row row);
  void assign_stages();
  /// A number that rises in the order in which kernels and loops run.
  std::int64_t time_of(Row row) const;
  void assign_arrays();
  std::string write_loop(const std::vector<Row>& members) const;

  std::string prefix_;
  std::vector<Item> rows_;
  /// By array, the store that overwrites it.
  std::map<Row, Row> stores_;
  std::map<std::vector<double>, std::string> tables_;
  std::int64_t names_ = 0;
};

}  // namespace spiketrace::exchange::int8
