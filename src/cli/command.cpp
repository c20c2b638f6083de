#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "base/text.h"
#include "cli/console.h"
#include "cli/subcommands.h"
#include "compiler/learning_rule.h"
#include "exchange/nir/stepping.h"
#include "formats/file.h"

namespace spiketrace::cli {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kBadUsage = 2 };

/// Accepts the numbers that `parse` reads and `allowed` likes.
template <class Parse, class Allowed>
CLI::Validator number_check(Parse parse, Allowed allowed, const std::string& wanted) {
  const auto check = [=](const std::string& text) {
    const auto number = parse(text);
    return number && allowed(*number) ? "" : fmt::format("'{}' is not {}", text, wanted);
  };
  return {check, ""};
}

CLI::Validator whole_from(std::int64_t lowest) {
  return number_check(
      formats::parse_integer, [=](std::int64_t number) { return number >= lowest; },
      fmt::format("a whole number of {} or more", lowest));
}

CLI::Validator seconds() {
  return number_check(
      formats::parse_number, [](double number) { return number >= 0; }, "a number of seconds");
}

/// Declares one subcommand's flags.
class Flags {
 public:
  Flags(CLI::App& app, Arguments& arguments, const char* name, const char* help)
      : command_(*app.add_subcommand(name, help)), arguments_(arguments) {
    command_.add_flag("--json", arguments.json, "End standard output with the result as JSON");
  }

  CLI::App* operator->() { return &command_; }

  CLI::Option* path(const char* flag, std::optional<std::string>& field, const char* help) {
    const auto keep = [&field](const std::string& text) { field = text; };
    return command_.add_option_function<std::string>(flag, keep, help)->type_name("PATH");
  }

  /// A flag that sets `key` in the recipe.
  CLI::Option* setting(const char* flag, const char* key, const char* type, const char* help) {
    const auto keep = [=, &overrides = arguments_.sources.overrides](const std::string& text) {
      overrides[key] = {text, {flag, 0}};
    };
    return command_.add_option_function<std::string>(flag, keep, help)->type_name(type);
  }

  /// A flag that switches `key` on.
  void switch_on(const char* flag, const char* key, const char* help) {
    const auto keep = [=, &overrides = arguments_.sources.overrides] {
      overrides[key] = {"true", {flag, 0}};
    };
    command_.add_flag_callback(flag, keep, help);
  }

  void stats() { command_.add_flag("--stats", arguments_.stats, "Show what the device did"); }
  void config() { path("--config", arguments_.config, "The model and recipe, as TOML"); }

  void rule() {
    setting("--rule", "rule.name", "NAME", "The learning rule")
        ->description("One of " + join(rule_names(), ", "));
    setting("--window", "rule.window", "N", "Steps to backpropagate through exactly, or none");
  }

  /// What the subcommands that run a model share.
  CLI::Option* data_and_device() {
    CLI::Option* data =
        path("DATA", arguments_.data.inputs, "A file of samples, or a folder for each class");
    path("--labels", arguments_.data.labels, "The labels or targets of DATA, as .npy or text")
        ->needs(data);
    binning();
    device();
    return data;
  }

  /// What NIR leaves open.
  void stepping() {
    setting("--dt", "binning.dt", "SECONDS", "The length of a step")->check(seconds());
    const auto keep = [&reset = arguments_.reset](const std::string& text) {
      reset = exchange::nir::parse_reset(text);
    };
    command_.add_option_function<std::string>("--reset", keep, "Of NIR's neurons; zero by default")
        ->check(CLI::IsMember(exchange::nir::kResetNames));
  }

  void binning() {
    stepping();
    setting("--steps", "binning.steps", "N", "Pad or cut each recording to this length");
    setting("--sensor", "binning.sensor", "W,H", "Its size, if the file does not say");
    setting("--crop", "binning.crop", "X,Y,W,H", "Keep only this part of the sensor");
    setting("--downsample", "binning.downsample", "N", "Join squares of N by N pixels");
    setting("--encode", "encoding.name", "NAME",
            "Turn a time series into spikes: delta, rate or latency");
    table();
  }

  /// What text and plain arrays leave open.
  void table() {
    RecordingOptions& options = arguments_.recording;
    command_.add_option("--time-unit", options.time_unit, "Of times in text, arrays or HDF5")
        ->check(CLI::IsMember({"s", "ms", "us", "ns"}));
    command_.add_option("--index-base", options.index_base, "Where coordinates count from")
        ->check(CLI::IsMember({0, 1}));
    command_
        .add_option("--columns", options.columns,
                    "Such as x,y,p,t, t,channel or a,b,label; _ skips one")
        ->type_name("NAMES");
    command_
        .add_option("--variable", options.variable,
                    "Where the events are in a .mat or HDF5 file, if that is unclear")
        ->type_name("NAME");
  }

  void sample() {
    command_
        .add_option("--sample", arguments_.recording.sample,
                    "Which of a file's samples; 0 by default")
        ->type_name("N")
        ->check(whole_from(0));
  }

  void device() {
    DeviceOptions& device = arguments_.device;
    command_.add_option("--device", device.name, "cpu, cuda or opencl; see `spiketrace devices`")
        ->type_name("NAME");
    command_.add_flag("--require-device", device.require_device,
                      "Refuse any copy in the hot path, and any fallback to the CPU");
    const auto keep = [&device](int count) { device.threads = count; };
    command_.add_option_function<int>("--threads", keep, "Every core by default")
        ->type_name("N")
        ->check(whole_from(1));
  }

 private:
  CLI::App& command_;
  Arguments& arguments_;
};

void declare_train(Flags flags, Arguments& arguments) {
  CLI::Option* data = flags.data_and_device();
  flags.config();
  flags.stats();
  CLI::Option* test = flags.path("--test", arguments.test.inputs, "Data to score at the end");
  test->needs(data);
  flags.path("--test-labels", arguments.test.labels, "The labels of --test")->needs(test);
  flags->add_option("--out", arguments.folder, "The folder for model.safetensors; run by default")
      ->type_name("DIR");
  flags.rule();
  flags.setting("--epochs", "training.epochs", "N", "Passes over the data")->check(whole_from(1));
  flags.setting("--seed", "training.seed", "N", "For the weights, the split and the order")
      ->check(whole_from(0));
  flags.switch_on("--int8", "training.int8", "Train with weights rounded as export --int8 does");
  flags.switch_on("--tensorboard", "training.tensorboard",
                  "Also log the scores in --out for TensorBoard");
  flags->add_flag("--resume", arguments.resume, "Continue the run in --out");
  flags.path("--init", arguments.model, "Train this saved model or NIR graph further");
  flags
      ->add_option("--classes", arguments.classes,
                   "For DATA of -, a live stream: their number, or their names")
      ->type_name("N|A,B")
      ->allow_extra_args(false);
  flags
      ->add_option("--checkpoint-every", arguments.checkpoint_seconds,
                   "Also save this often within an epoch; 60 by default")
      ->type_name("SECONDS")
      ->check(seconds());
}

void declare_eval(Flags flags, Arguments& arguments) {
  flags.path("MODEL", arguments.model, "A saved model, or a run's folder")->required();
  flags.data_and_device()->required();
  flags.config();
  flags.stats();
}

void declare_check(Flags flags, Arguments& arguments) {
  flags.path("MODEL_OR_CONFIG", arguments.model, "A saved model, or a TOML config")->required();
  flags.data_and_device();
  flags.rule();
}

void declare_report(Flags flags, Arguments& arguments) {
  flags.path("MODEL_OR_CONFIG", arguments.model, "A saved model, or a TOML config")->required();
  flags.rule();
  flags.stepping();
  flags->add_option("--level", arguments.level, "0 is a summary, and 2, the default, is all")
      ->check(CLI::Range(0, 2));
  flags->add_flag("--passes", arguments.passes,
                  "Also print the model after each pass of the compiler");
}

void declare_run(Flags flags, Arguments& arguments) {
  flags.path("MODEL", arguments.model, "A saved model, a run's folder or a NIR graph")->required();
  flags
      .path("INPUT", arguments.data.inputs,
            "A recording, or a row of values for each step; - for standard input")
      ->required();
  flags->add_option("--record", arguments.record, "Print this node or state in place of the output")
      ->type_name("NODE");
  flags.config();
  flags.binning();
  flags.sample();
  flags.device();
}

void declare_events(Flags flags, Arguments& arguments) {
  flags.path("FILE", arguments.data.inputs, "A recording")->required();
  flags->add_option("--to", arguments.format, "Print the events as t,x,y,p, in microseconds")
      ->check(CLI::IsMember({"csv"}));
  CLI::Option* picture =
      flags.path("--picture", arguments.picture, "Draw the events in this PNG file");
  flags->add_option("--view", arguments.view, "By default a frame, or for one axis a raster")
      ->check(CLI::IsMember({"frame", "raster"}))
      ->needs(picture);
  flags.table();
  flags.sample();
}

void declare_export(Flags flags, Arguments& arguments) {
  flags.path("MODEL", arguments.model, "A saved model, a run's folder or a NIR graph")->required();
  flags->add_option("--to", arguments.format, "The format")
      ->required()
      ->check(CLI::IsMember({"nir", "c", "onnx"}).description("{nir,c}"));
  flags.path("-o,--out", arguments.out, "By default the model's file, with the format's suffix");
  flags->add_flag("--learn", arguments.c.learn, "For C: add a function that learns online");
  flags->add_flag("--int8", arguments.c.int8,
                  "For C: weights of 8 bits, states in fixed point, and no floating point");
  flags
      ->add_option("--fraction-bits", arguments.c.fraction_bits,
                   "For --int8: a state's bits after the point; 16 by default")
      ->type_name("N");
  flags
      ->add_option("--input-fraction-bits", arguments.c.input_fraction_bits,
                   "For --int8: an input's bits after the point; 0 by default, for spikes")
      ->type_name("N");
  flags->add_option("--name", arguments.c.name, "For C: how its names begin; model by default");
  flags.rule();
  flags.stepping();
}

void declare_reason(Flags flags, LogicArguments& arguments) {
  logic::ProgramOptions& options = arguments.options;
  const CLI::Validator assignment(
      [](const std::string& text) {
        return text.find('=') == std::string::npos ? "write it as NAME=VALUE" : "";
      },
      "");
  flags->add_option("FILE", arguments.files, "Programs, in .lp or .xlog")->required();
  flags
      ->add_option("--semantics", options.semantics,
                   "By default g91 for .lp, and the pragma for .xlog")
      ->check(CLI::IsMember({"g91", "faeel", "xlog"}));
  flags
      ->add_option("--models", arguments.models, "How many world views; 1 by default, and 0 is all")
      ->type_name("N")
      ->check(whole_from(0));
  flags->add_option("-c,--const", arguments.constants, "Set a #const")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->check(assignment);
  flags->add_option("--input", arguments.facts, "A predicate's facts, from CSV")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false)
      ->check(assignment);
  flags->add_option("--module-path", options.module_path, "Where `use` also looks")
      ->type_name("DIR")
      ->allow_extra_args(false);
  CLI::Option* const queries_only =
      flags->add_flag("--queries-only", options.queries_only,
                      "Under --json too, answer queries and list no world view");
  flags
      ->add_flag("--show-all", arguments.shows_all,
                 "Print the world view despite queries, and ignore #show")
      ->excludes(queries_only);
  flags->add_option("--explain", arguments.explained, "Show why an atom is known, or is not")
      ->type_name("ATOM")
      ->allow_extra_args(false)
      ->excludes(queries_only);
  flags->add_flag("--force-search", options.force_search, "Send every component to clingo");
  flags->add_option("--max-ground-size", options.limits.ground_size, "In literals")
      ->type_name("N")
      ->check(whole_from(1))
      ->capture_default_str();
  flags
      ->add_option("--max-circuit-size", options.limits.circuit_size,
                   "The work allowed to one component's probabilities")
      ->type_name("N")
      ->check(whole_from(1))
      ->capture_default_str();
  flags->add_option("--max-seconds", options.limits.seconds, "For grounding, and again for solving")
      ->type_name("SECONDS")
      ->check(seconds())
      ->capture_default_str();
  flags->add_option("--max-bytes", options.limits.bytes, "Half of the machine's memory by default")
      ->type_name("N")
      ->check(whole_from(1));
  flags.device();
  flags.stats();
}

/// What is wrong with a word that `app` did not take, and the nearest that it does.
std::string explain_extra(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      if (!option->get_lnames().empty()) names.push_back("--" + option->get_lnames().front());
    }
    return fmt::format("unknown option '{}'; {}", word, suggest(word, names));
  }
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (names.empty()) return fmt::format("'{}' is one argument too many", word);
  return fmt::format("unknown command '{}'; {}", word, suggest(word, names));
}

int refuse_usage(CLI::App& app, const CLI::ParseError& error) {
  if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version.
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  CLI::App& command = chosen.empty() ? app : *chosen.front();
  const std::vector<std::string> extras = command.remaining();
  say("error: {}", extras.empty() ? error.what() : explain_extra(command, extras.front()));
  say("See `spiketrace {}--help`.", chosen.empty() ? "" : command.get_name() + " ");
  return kBadUsage;
}

int parse_and_run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Online learning for spiking and recurrent networks.", "spiketrace");
  app.set_version_flag("--version", "spiketrace " SPIKETRACE_VERSION);
  app.require_subcommand(1);
  declare_train({app, arguments, "train", "Train a model; with no data, on a built-in task"},
                arguments);
  declare_eval({app, arguments, "eval", "Score a saved model"}, arguments);
  declare_report({app, arguments, "report", "Show what the compiler finds in a model"}, arguments);
  declare_check({app, arguments, "check", "Compare each rule's gradient with that of bptt"},
                arguments);
  declare_run({app, arguments, "run", "Simulate a model, and print a row for each step"},
              arguments);
  declare_events({app, arguments, "events", "Describe, draw or print a recording"}, arguments);
  declare_export({app, arguments, "export", "Write a model as NIR or as C"}, arguments);
  declare_reason({app, arguments, "reason", "Say what a logic program knows, and finds possible"},
                 arguments.logic);
  const Flags device_flags(app, arguments, "devices", "List the devices");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return refuse_usage(app, error);
  }
  if (arguments.config) arguments.sources.read_config(*arguments.config);
  if (app.got_subcommand("train")) train(arguments);
  if (app.got_subcommand("run")) run(arguments);
  if (app.got_subcommand("events")) events(arguments);
  if (app.got_subcommand("export")) export_model(arguments);
  if (app.got_subcommand("eval")) eval(arguments);
  if (app.got_subcommand("report")) report(arguments);
  if (app.got_subcommand("check")) check(arguments);
  if (app.got_subcommand("reason")) reason(arguments);
  if (app.got_subcommand("devices")) devices(arguments);
  if (std::fflush(stdout) != 0) formats::fail_with_errno("write to", "standard output");
  return kDone;
}

}  // namespace

int run_command(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    say("error: out of memory; use a smaller model or batch_size, or fewer steps");
  } catch (const std::exception& error) {
    say("error: {}", error.what());
  }
  return kFailed;
}

}  // namespace spiketrace::cli
