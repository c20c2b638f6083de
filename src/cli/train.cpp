#include <fmt/ranges.h>

#include <functional>

#include "base/fail.h"
#include "cli/cluster.h"
#include "cli/console.h"
#include "cli/live_streams.h"
#include "cli/results.h"
#include "cli/subcommands.h"
#include "formats/csv.h"

namespace spiketrace::cli {
namespace {

class TrainingConsole : public Console {
 public:
  explicit TrainingConsole(std::int64_t epochs) : epochs_(epochs), bar_(epochs) {}

  void on_batch(const Progress& progress, std::int64_t batches) override {
    bar_.show(progress, batches);
  }

  void on_epoch(const recipe::EpochResult& epoch) override {
    bar_.clear();
    say("epoch {:>{}}/{}  train {}{}  {:.1f} s", epoch.number, std::to_string(epochs_).size(),
        epochs_, recipe::describe(epoch.training),
        epoch.validation ? "  validation " + recipe::describe(*epoch.validation) : "",
        epoch.seconds);
  }

 private:
  std::int64_t epochs_;
  ProgressBar bar_;
};

/// Each --classes is a row of CSV, as the labels are.
std::vector<std::string> cut_classes(const std::vector<std::string>& rows) {
  std::vector<std::string> names;
  formats::CsvRow cells;
  for (std::string_view rest : rows) {
    while (!rest.empty()) {
      rest = formats::cut_row(rest, {','}, cells);
      for (const formats::CsvCell& cell : cells) names.push_back(cell.text());
    }
  }
  return names;
}

void train_on_standard_input(const Arguments& arguments) {
  if (arguments.test.inputs || arguments.data.labels ||
      arguments.sources.overrides.contains("training.epochs"))
    fail(
        "a stream has its own labels, no epochs and no test; leave --labels, --epochs and --test "
        "out, and score the model with eval");
  LiveStreams streams;
  const recipe::LiveOptions options{
      .read = std::bind_front(&LiveStreams::read, &streams),
      .on_class = [&](std::size_t predicted) { streams.print(fmt::format("{}\n", predicted)); },
      .on_values =
          [&](auto outputs) { streams.print(fmt::format("{:.7g}\n", fmt::join(outputs, ","))); },
      .classes = cut_classes(arguments.classes)};
  LiveConsole console(streams);
  try {
    const recipe::LiveResult result = recipe::train_live(arguments, options, console);
    streams.flush();
    print_stream(result, arguments.stats, arguments.json);
  } catch (const recipe::StopRequested&) {
    say("stopped before the first row, so nothing was saved");
  }
}

void train_on_files(const Arguments& arguments, const Cluster& cluster) {
  if (!arguments.classes.empty())
    fail("--classes is for a live stream, since a file shows its own; leave it out");
  recipe::Request request = arguments;
  request.device = cluster.sharing_cores(arguments.device);
  request.share = {cluster.rank(), cluster.size(), cluster.sum_across()};
  Console console;
  recipe::Plan plan = recipe::plan_training(request, console);
  if (cluster.size() > 1) {
    say("{} processes share each batch", cluster.size());
    cluster.require_same(plan.state.identity.inputs + plan.state.identity.targets, "their data");
    cluster.require_same(recipe::starting_point(plan), "their settings or their checkpoint");
  }
  if (cluster.rank() > 0) return recipe::train_share(plan, request.share);
  TrainingConsole progress(plan.recipe.epochs);
  print_training(recipe::train(plan, request, progress), arguments.stats, arguments.json);
}

}  // namespace

void train(const Arguments& arguments) {
  const Cluster cluster(arguments.folder);
  if (arguments.data.inputs != "-") return train_on_files(arguments, cluster);
  if (cluster.size() > 1)
    fail("a live stream is one sample, which cannot be shared; start one process");
  train_on_standard_input(arguments);
}

}  // namespace spiketrace::cli
