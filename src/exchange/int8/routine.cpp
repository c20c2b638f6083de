#include "exchange/int8/routine.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <set>
#include <utility>

#include "backends/c/text.h"

namespace spiketrace::exchange::int8 {
namespace {

/// The length of the shortest list that, repeated, gives these values.
std::int64_t period_of(const std::vector<double>& values) {
  const std::int64_t size = std::ssize(values);
  for (std::int64_t period = 1; period < size; ++period) {
    if (size % period == 0 && std::equal(values.begin() + period, values.end(), values.begin()))
      return period;
  }
  return size;
}

c::Type type_for(const std::vector<double>& values) {
  return c::integer_type(largest_magnitude(values));
}

}  // namespace

double largest_magnitude(const std::vector<double>& values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  return std::max(-lowest, highest);
}

Routine::Row Routine::add(Item item) {
  rows_.push_back(std::move(item));
  return static_cast<Row>(rows_.size() - 1);
}

Routine::Row Routine::copied(Row row) { return formula("{0}", {row}, type_of(row)); }

std::string Routine::new_name(std::string_view label) {
  return fmt::format("{}_{}{}", prefix_, label, names_++);
}

std::string Routine::table(std::string_view label, const std::vector<double>& values) {
  std::string& name = tables_[values];
  if (name.empty()) {
    name = new_name(label);
    arrays.add_constant(type_for(values), name, std::ssize(values), values);
  }
  return name;
}

Routine::Row Routine::array(std::string name, std::int64_t width, c::Type type) {
  return add({.kind = Kind::array, .width = width, .type = type, .array = std::move(name)});
}

Routine::Row Routine::constant(std::string_view label, const std::vector<double>& values,
                               std::int64_t width) {
  const std::int64_t period = period_of(values);
  std::string entry = c::number(values[0], DType::float64);
  if (period > 1) {
    const std::string name = table(label, {values.begin(), values.begin() + period});
    entry = period == width ? name + "[i]" : fmt::format("{}[i % {}]", name, period);
  } else if (values[0] < 0) {
    entry = "(" + entry + ")";
  }
  return add({.kind = Kind::constant, .width = width, .type = type_for(values), .text = entry});
}

Routine::Row Routine::formula(std::string text, std::vector<Row> operands, c::Type type) {
  const std::int64_t width = rows_[operands[0]].width;
  return add({Kind::formula, width, type, std::move(operands), std::move(text)});
}

Routine::Row Routine::kernel(Kernel write, Row operand, std::int64_t width, c::Type type) {
  if (rows_[operand].kind == Kind::constant) operand = copied(operand);
  return add({Kind::kernel, width, type, {operand}, {}, {}, std::move(write)});
}

void Routine::store(Row array, Row value) {
  // A store may be put off, and by then an array may have been overwritten.
  if (rows_[value].kind == Kind::array) value = copied(value);
  const Item& target = rows_[array];
  stores_[array] = add({Kind::store, target.width, target.type, {value}, {}, target.array});
}

void Routine::assign_stages() {
  const auto lag = [](const Item& item, const Item& operand) {
    return item.kind == Kind::kernel && operand.kind == Kind::formula ? 1 : 0;
  };
  // First all come as early as they can.
  for (Item& item : rows_) {
    for (const Row operand : item.operands)
      item.stage = std::max(item.stage, rows_[operand].stage + lag(item, rows_[operand]));
  }
  // Then a formula waits for its first reader, so that it need not be kept until then.
  constexpr std::int32_t kUnread = std::numeric_limits<std::int32_t>::max();
  std::vector<std::int32_t> latest(rows_.size(), kUnread);
  for (std::size_t row = rows_.size(); row-- > 0;) {
    Item& item = rows_[row];
    if (item.kind == Kind::formula && latest[row] != kUnread) item.stage = latest[row];
    for (const Row operand : item.operands)
      latest[operand] = std::min(latest[operand], item.stage - lag(item, rows_[operand]));
  }
  // And a store waits for the last reader of what it overwrites.
  for (const Item& reader : rows_) {
    for (const Row operand : reader.operands) {
      if (!stores_.contains(operand)) continue;
      Item& store = rows_[stores_.at(operand)];
      store.stage = std::max(store.stage, reader.stage);
    }
  }
}

std::int64_t Routine::time_of(Row row) const {
  const std::int64_t last = std::ssize(rows_);
  return rows_[row].stage * (last + 1) + (rows_[row].kind == Kind::kernel ? row : last);
}

void Routine::assign_arrays() {
  // By the time at which a row is made, and the row: the time at which it is last read.
  std::map<std::pair<std::int64_t, Row>, std::int64_t> lives;
  for (Row reader = 0; reader < std::ssize(rows_); ++reader) {
    for (const Row row : rows_[reader].operands) {
      const bool is_made = rows_[row].kind == Kind::formula || rows_[row].kind == Kind::kernel;
      if (!is_made || time_of(row) == time_of(reader)) continue;
      std::int64_t& end = lives[{time_of(row), row}];
      end = std::max(end, time_of(reader));
    }
  }

  struct Scratch {
    std::string name;
    c::Type type;
    std::int64_t width = 0;
    std::int64_t busy_until = 0;
  };
  std::vector<Scratch> pool;
  for (const auto& [birth, end] : lives) {
    const auto [start, row] = birth;
    Item& item = rows_[row];
    Scratch* nearest = nullptr;
    const auto misfit = [&](const Scratch& array) { return std::abs(array.width - item.width); };
    for (Scratch& array : pool) {
      const bool is_free = array.busy_until < start && array.type.bytes == item.type.bytes;
      if (is_free && (nearest == nullptr || misfit(array) < misfit(*nearest))) nearest = &array;
    }
    if (nearest == nullptr) nearest = &pool.emplace_back(Scratch{new_name("scratch"), item.type});
    nearest->width = std::max(nearest->width, item.width);
    nearest->busy_until = end;
    item.array = nearest->name;
  }
  for (const Scratch& array : pool) arrays.add_variable(array.type, array.name, array.width);
}

std::string Routine::write_loop(const std::vector<Row>& members) const {
  // All that an entry reads comes before all that it writes, so states are updated in place.
  std::string reads;
  std::string writes;
  std::set<Row> defined;
  const auto define = [&](Row row, std::string_view type, const std::string& value) {
    if (defined.insert(row).second) reads += fmt::format("const {} t{} = {};\n", type, row, value);
  };
  for (const Row row : members) {
    const Item& item = rows_[row];
    std::array<std::string, 3> entries;
    for (std::size_t k = 0; k < item.operands.size(); ++k) {
      const Row operand = item.operands[k];
      const Item& source = rows_[operand];
      const bool is_constant = source.kind == Kind::constant;
      entries[k] = is_constant ? source.text : fmt::format("t{}", operand);
      if (!is_constant)
        define(operand, source.type.bytes == 8 ? "int64_t" : "int32_t", source.array + "[i]");
    }
    std::string value = entries[0];
    if (item.kind == Kind::formula) {
      define(row, "int32_t",
             fmt::format(fmt::runtime(item.text), entries[0], entries[1], entries[2]));
      value = fmt::format("t{}", row);
    }
    if (item.type.bytes < 4) value = fmt::format("({}){}", item.type.name, value);
    if (!item.array.empty()) writes += fmt::format("{}[i] = {};\n", item.array, value);
  }
  return c::loop("i", rows_[members[0]].width, reads + writes);
}

std::string Routine::finish() {
  assign_stages();
  assign_arrays();
  struct Stage {
    std::string kernels;
    /// By width.
    std::map<std::int64_t, std::vector<Row>> loops;
  };
  std::map<std::int32_t, Stage> stages;
  for (Row row = 0; row < std::ssize(rows_); ++row) {
    const Item& item = rows_[row];
    if (item.kind == Kind::kernel)
      stages[item.stage].kernels += item.write(rows_[item.operands[0]].array, item.array);
    if (item.kind == Kind::formula || item.kind == Kind::store)
      stages[item.stage].loops[item.width].push_back(row);
  }
  std::string text;
  for (const auto& [number, stage] : stages) {
    text += stage.kernels;
    for (const auto& [width, members] : stage.loops) text += write_loop(members);
  }
  return text;
}

}  // namespace spiketrace::exchange::int8
