#pragma once

#include <functional>
#include <string>

#include "backends/c/program.h"
#include "compiler/factors.h"

namespace spiketrace::exchange {

/// C that takes one matrix and its traces through a step of plain descent, from the factors of its
/// gradient. It is learn/factored for one sample and one step, and history.h there has the method.
class CMatrixUpdate {
 public:
  /// Declares the array of a port, if need be, and returns its name.
  using ArrayOf = std::function<std::string(const std::string& port, std::int64_t width)>;

  /// `program` hands the factors over. `x` is its array for the matrix's input. All names that are
  /// declared here begin with `name`, and a lazy matrix has `name_catch_up(row)`.
  CMatrixUpdate(const FactoredMatrix& matrix, std::string name, std::string x, c::CProgram& program,
                ArrayOf array_of);

  /// Declares what it keeps of past updates.
  void declare_history(c::Arrays& arrays, DType dtype) const;
  /// Its functions, for file scope after all arrays.
  std::string definitions() const;
  /// Statements that apply the factors, at the variable `rate`.
  std::string update() const;
  /// Statements that bring every row up to date.
  std::string settle() const;

 private:
  /// One hidden group's traces, and where their part of an entry of the history begins.
  struct Trace {
    const FactoredTrace* kind = nullptr;
    std::string array;
    std::int64_t signals = 0;
    std::int64_t decays = 0;
  };

  bool has_history() const { return matrix_.is_lazy && !traces_.empty(); }
  /// The coefficient for output j in this row of an entry.
  std::string at(const char* entry, std::int64_t start, std::int64_t row) const;
  std::string over_row(const std::string& body) const;
  std::string apply_function() const;
  std::string extend_function() const;
  std::string write_latest() const;
  std::string inject() const;
  std::string factor(const std::string& port) const;

  const FactoredMatrix& matrix_;
  std::string name_, x_;
  c::CProgram& program_;
  ArrayOf array_of_;
  std::string weights_;
  HistorySize history_;
  std::vector<Trace> traces_;
  std::int64_t entry_size_ = 0;
};

}  // namespace spiketrace::exchange
