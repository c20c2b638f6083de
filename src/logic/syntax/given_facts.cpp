#include "logic/syntax/given_facts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "logic/syntax/fact_header.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic {
namespace {

/// Fills one table, a cell at a time.
class TableWriter {
 public:
  TableWriter(FactTable& table, const std::vector<FactColumns>& declared, Language language,
              Translation& out)
      : table_(table),
        columns_(columns_for(table.arity, declared)),
        language_(language),
        out_(out) {
    if (declared.empty() || columns_.types.size() == table.arity) return;
    out.error(table.origin,
              fmt::format("this row has {} cells, and the program declares {}/{}; make them agree",
                          table.arity, table.name, declared[0].types.size()));
    out.throw_errors();
  }

  /// Text that may spell a number.
  void add(const FactCell& cell) {
    table_.positions.push_back(cell.position);
    const std::optional<Number> number =
        is_real_type(type()) ? parse_real(cell.text) : parse_number(cell.text);
    const bool is_text = !number || type() == "symbol" ||
                         (cell.is_quoted && language_ == Language::lp && !fits_clingo(*number));
    is_text ? add(cell.text) : add(*number);
  }

  void add(const std::string& text) {
    if (text.find('\0') != std::string::npos)
      out_.error(table_, table_.cells.size(), "this text has a null character; remove it");
    table_.cells.push_back(text_symbol(text));
  }

  void add(const Number& number) {
    const bool wants_integer = language_ == Language::lp || is_integer_type(type());
    const clingo::Symbol symbol = number_symbol(wants_integer ? whole_if_it_is(number) : number);
    if (type() == "symbol") return add(spelt(symbol));
    if (language_ == Language::lp && !fits_clingo(number))
      out_.error(table_, table_.cells.size(),
                 fmt::format("{} is none of clingo's 32-bit integers; scale it, put it in quotes, "
                             "or use xlog",
                             spelt(symbol)));
    table_.cells.push_back(symbol);
  }

 private:
  /// Spreadsheets and data frames may hold 3 as 3.0. Past 2^53, they may have rounded it.
  static Number whole_if_it_is(const Number& number) {
    const double* real = std::get_if<double>(&number);
    const bool is_whole = real != nullptr && std::abs(*real) < 0x1p53 && *real == std::floor(*real);
    return is_whole ? Number(static_cast<__int128>(*real)) : number;
  }
  static bool fits_clingo(const Number& number) {
    const Number whole = whole_if_it_is(number);
    return std::holds_alternative<__int128>(whole) && std::abs(to_real(whole)) < 0x1p31;
  }

  /// Of the next cell.
  std::string_view type() const {
    if (columns_.types.empty()) return "";
    return columns_.types[table_.cells.size() % table_.arity];
  }

  FactTable& table_;
  FactColumns columns_;
  Language language_;
  Translation& out_;
};

FactTable from_csv(const std::string& name, const std::filesystem::path& path,
                   const std::vector<FactColumns>& declared, Language language, Translation& out) {
  const std::vector<FactRow> rows = read_fact_rows(out.keep(Source::read(path)), declared, out);
  out.throw_errors();
  if (rows.empty()) return {};
  FactTable table{.name = name, .arity = rows[0].size(), .origin = rows[0][0].position};
  TableWriter writer(table, declared, language, out);
  for (const FactRow& row : rows) {
    for (const FactCell& cell : row) writer.add(cell);
  }
  return table;
}

FactTable from_relation(const std::string& name, const Relation& relation,
                        const std::vector<FactColumns>& declared, Language language,
                        Translation& out) {
  const auto& [columns, names] = relation;
  const auto length = [](const Relation::Column& column) {
    return std::visit([](const auto& values) { return values.size(); }, column);
  };
  if (columns.empty()) return {};
  const std::size_t rows = length(columns[0]);
  if (std::ranges::count(columns, rows, length) != std::ssize(columns))
    fail("the columns of the relation {} differ in length; make them equal", name);
  if (!names.empty() && names.size() != columns.size())
    fail("the relation {} has {} columns and {} names; give one for each", name, columns.size(),
         names.size());

  const Position origin{&out.keep({"the relation " + name, join(names)})};
  FactRow header;
  for (std::size_t k = 0; k < columns.size(); ++k)
    header.push_back({names.empty() ? "" : names[k], origin});
  const std::vector<std::size_t> order =
      order_of_columns(header, columns_for(columns.size(), declared), out);
  FactTable table{.name = name, .arity = order.size(), .origin = origin};
  table.cells.reserve(rows * table.arity);
  TableWriter writer(table, declared, language, out);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto add = [&]<class T>(const std::vector<T>& values) {
      if constexpr (std::is_integral_v<T>) {
        writer.add(Number(__int128{values[row]}));
      } else {
        writer.add(values[row]);
      }
    };
    for (const std::size_t k : order) std::visit(add, columns[k]);
  }
  return table;
}

}  // namespace

std::vector<FactTable> given_facts(const ProgramOptions& options, Language language,
                                   const Declarations& declarations, Translation& out) {
  const auto check_name = [](const std::string& name, const std::string& source) {
    if (!is_name(name))
      fail("the facts of {} are to be called '{}'; give a name that begins with a small letter",
           source, name);
  };
  std::vector<FactTable> tables;
  for (const auto& [name, path] : options.facts) {
    check_name(name, path.string());
    tables.push_back(from_csv(name, path, declarations(name), language, out));
  }
  for (const auto& [name, relation] : options.relations) {
    check_name(name, "a relation");
    tables.push_back(from_relation(name, relation, declarations(name), language, out));
  }
  std::erase_if(tables, [](const FactTable& table) { return table.cells.empty(); });
  return tables;
}

}  // namespace spiketrace::logic
