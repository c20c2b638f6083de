#pragma once

#include <optional>
#include <string>

#include "recipe/request.h"
#include "spiketrace/io/c_source.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::cli {

struct LogicArguments {
  std::vector<std::string> files;
  /// Each is NAME=VALUE.
  std::vector<std::string> constants, facts;
  logic::ProgramOptions options;
  std::optional<std::int64_t> models;
  std::vector<std::string> explained;
  bool shows_all = false;
};

/// What the command line gave. Each subcommand has flags for only some of it.
struct Arguments : recipe::Request {
  std::optional<std::string> config;
  LogicArguments logic;
  std::optional<std::string> out, record, picture;
  /// What --to names.
  std::string format;
  std::string view;
  CSourceOptions c;
  /// Their number, or their names.
  std::vector<std::string> classes;
  int level = 2;
  bool passes = false;
  bool json = false;
  bool stats = false;
};

void train(const Arguments& arguments);
void run(const Arguments& arguments);
void export_model(const Arguments& arguments);
void events(const Arguments& arguments);
void eval(const Arguments& arguments);
void report(const Arguments& arguments);
void check(const Arguments& arguments);
void reason(const Arguments& arguments);
void devices(const Arguments& arguments);

}  // namespace spiketrace::cli
