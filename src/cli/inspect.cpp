#include "recipe/inspect.h"

#include "cli/console.h"
#include "cli/results.h"
#include "cli/subcommands.h"
#include "recipe/saved_model.h"
#include "recipe/unused.h"

// The subcommands that change nothing.
namespace spiketrace::cli {

void check(const Arguments& arguments) {
  Console console;
  print_checks(recipe::check_rules(arguments, console), arguments.json);
}

void eval(const Arguments& arguments) {
  Console console;
  print_evaluation(recipe::evaluate_model(arguments, console), arguments.stats, arguments.json);
}

void report(const Arguments& arguments) {
  Console console;
  const Learner learner = recipe::open_subject(arguments, console).learner;
  if (!recipe::is_nir(*arguments.model))
    recipe::report_unused(arguments.sources, {"binning.dt"}, "the model counts time in steps",
                          console);
  print_report(learner, arguments.level, arguments.passes, arguments.json);
}

void devices(const Arguments& arguments) { print_devices(list_devices(), arguments.json); }

}  // namespace spiketrace::cli
