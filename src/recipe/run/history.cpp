#include "recipe/run/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/csv.h"
#include "formats/file.h"
#include "formats/settings.h"

namespace spiketrace::recipe {

void History::continue_from(const std::filesystem::path& file, double position) {
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return;
  const formats::InputFile saved(file);
  const std::string text = saved.head(saved.size());
  for (const formats::CsvRow& cells : formats::read_csv(text).rows) {
    Row row;
    for (std::size_t k = 0; k < std::min(cells.size(), row.size()); ++k)
      row[k] = formats::parse_number(cells[k].text());
    if (!row[kPosition] || *row[kPosition] > position) continue;
    rows.push_back(row);
    earlier_seconds = row[kSeconds].value_or(0);
  }
}

void History::add(std::int64_t position, double seconds, const Score& training,
                  const std::optional<Score>& validation) {
  Row& row = rows.emplace_back(Row{position, std::round((earlier_seconds + seconds) * 1e3) / 1e3,
                                   training.loss(), training.accuracy()});
  if (log) log->add("training", position, training);
  if (!validation) return;
  if (log) log->add("validation", position, *validation);
  row[kValidationLoss] = validation->loss();
  row[kValidationAccuracy] = validation->accuracy();
}

std::string History::to_csv() const {
  std::string text =
      unit + ",seconds,train_loss,train_accuracy,validation_loss,validation_accuracy\n";
  for (const Row& row : rows) {
    std::vector<std::string> cells;
    for (const std::optional<double>& cell : row)
      cells.push_back(cell ? fmt::format("{}", *cell) : "");
    text += join(cells, ",") + "\n";
  }
  return text;
}

}  // namespace spiketrace::recipe
