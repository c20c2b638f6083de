#include "logic/syntax/clingo.h"

#include <cstdlib>

#include "base/fail.h"
#include "base/platform.h"

namespace spiketrace::logic::clingo {
namespace {

std::string preferred_library;

}  // namespace

void prefer_library(const std::string& path) { preferred_library = path; }

SharedLibrary open_library() {
  std::vector<std::string> names{library_file("clingo", "4"), library_file("clingo", "3")};
  if (!preferred_library.empty()) names.insert(names.begin(), preferred_library);
  if (const char* chosen = std::getenv("SPIKETRACE_CLINGO")) names = {chosen};
  return {names,
          "install clingo 5.4 to 5.8, by `sudo apt-get install gringo`, or name its library in "
          "SPIKETRACE_CLINGO"};
}

const Api& api() {
  static const Api kCalls = [] {
    Api calls;
    int major = 0, minor = 0, revision = 0;
    calls.version(&major, &minor, &revision);
    if (major != 5 || minor < 4)
      fail("clingo is version {}.{}; install one from 5.4 to 5.8", major, minor);
    return calls;
  }();
  return kCalls;
}

void require(bool succeeded) {
  if (succeeded) return;
  const char* message = api().error_message();
  fail("clingo: {}", message != nullptr ? message : "an unknown error");
}

Control make_control(const std::vector<std::string>& arguments, Logger logger, void* data) {
  // Far more than are shown, since a late warning may be about a built-in, which is an error.
  constexpr unsigned kMostMessages = 10'000;
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  Object* control = nullptr;
  require(api().control_new(words.data(), words.size(), logger, data, kMostMessages, &control));
  return {control, api().control_free};
}

Symbol number(int value) {
  Symbol symbol = 0;
  api().symbol_create_number(value, &symbol);
  return symbol;
}

Symbol string(const char* text) {
  Symbol symbol = 0;
  require(api().symbol_create_string(text, &symbol));
  return symbol;
}

Symbol function(const char* name, std::span<const Symbol> arguments) {
  Symbol symbol = 0;
  require(api().symbol_create_function(name, arguments.data(), arguments.size(), true, &symbol));
  return symbol;
}

int number_of(Symbol symbol) {
  int number = 0;
  require(api().symbol_number(symbol, &number));
  return number;
}

std::string_view name_of(Symbol function) {
  const char* name = nullptr;
  require(api().symbol_name(function, &name));
  return name;
}

std::string_view string_of(Symbol string) {
  const char* text = nullptr;
  require(api().symbol_string(string, &text));
  return text;
}

std::span<const Symbol> arguments_of(Symbol function) {
  const Symbol* arguments = nullptr;
  std::size_t size = 0;
  require(api().symbol_arguments(function, &arguments, &size));
  return {arguments, size};
}

}  // namespace spiketrace::logic::clingo
