#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/shared_library.h"

// The part of libclingo's C interface that is used. It is the same from 5.4 to 5.8, but for one
// entry of the observer. The library is opened at run time, since Debian has no header for it.
namespace spiketrace::logic::clingo {

using Symbol = std::uint64_t;
using Iterator = std::uint64_t;
/// Any of clingo's opaque objects.
struct Object;

enum SymbolType : int { kInfimum = 0, kNumber = 1, kString = 4, kFunction = 5, kSupremum = 7 };
enum ExternalType : int { kFree = 0, kTrue = 1 };

struct Part {
  const char* name;
  const Symbol* parameters;
  std::size_t size;
};

struct WeightedLiteral {
  std::int32_t literal, weight;
};

using Logger = void (*)(int code, const char* message, void* data);
using Yield = bool (*)(const Symbol* symbols, std::size_t size, void* data);
using Evaluator = bool (*)(const void* location, const char* name, const Symbol* arguments,
                           std::size_t size, void* data, Yield yield, void* yield_data);

struct Propagator {
  bool (*init)(Object* init, void* data);
  void *propagate, *undo, *check;
  bool (*decide)(std::uint32_t thread, const Object* assignment, std::int32_t fallback, void* data,
                 std::int32_t* decision);
};

SharedLibrary open_library();

/// Those that return a bool return whether they succeeded.
struct Api {
  SharedLibrary library = open_library();
#define SPIKETRACE_CALL(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = library.find<__VA_ARGS__>("clingo_" #name)
  SPIKETRACE_CALL(version, void(int*, int*, int*));
  SPIKETRACE_CALL(error_message, const char*());
  SPIKETRACE_CALL(symbol_create_number, void(int, Symbol*));
  SPIKETRACE_CALL(symbol_create_string, bool(const char*, Symbol*));
  SPIKETRACE_CALL(symbol_create_function,
                  bool(const char*, const Symbol*, std::size_t, bool, Symbol*));
  SPIKETRACE_CALL(symbol_type, int(Symbol));
  SPIKETRACE_CALL(symbol_number, bool(Symbol, int*));
  SPIKETRACE_CALL(symbol_name, bool(Symbol, const char**));
  SPIKETRACE_CALL(symbol_string, bool(Symbol, const char**));
  SPIKETRACE_CALL(symbol_is_negative, bool(Symbol, bool*));
  SPIKETRACE_CALL(symbol_arguments, bool(Symbol, const Symbol**, std::size_t*));
  SPIKETRACE_CALL(control_new,
                  bool(const char* const*, std::size_t, Logger, void*, unsigned, Object**));
  SPIKETRACE_CALL(control_free, void(Object*));
  SPIKETRACE_CALL(control_add,
                  bool(Object*, const char*, const char* const*, std::size_t, const char*));
  SPIKETRACE_CALL(control_register_observer, bool(Object*, const void*, bool, void*));
  SPIKETRACE_CALL(control_ground, bool(Object*, const Part*, std::size_t, Evaluator, void*));
  SPIKETRACE_CALL(control_interrupt, void(Object*));
  SPIKETRACE_CALL(control_symbolic_atoms, bool(Object*, const Object**));
  SPIKETRACE_CALL(symbolic_atoms_begin, bool(const Object*, const void*, Iterator*));
  SPIKETRACE_CALL(symbolic_atoms_next, bool(const Object*, Iterator, Iterator*));
  SPIKETRACE_CALL(symbolic_atoms_is_valid, bool(const Object*, Iterator, bool*));
  SPIKETRACE_CALL(symbolic_atoms_symbol, bool(const Object*, Iterator, Symbol*));
  SPIKETRACE_CALL(symbolic_atoms_literal, bool(const Object*, Iterator, std::int32_t*));
  SPIKETRACE_CALL(control_backend, bool(Object*, Object**));
  SPIKETRACE_CALL(backend_begin, bool(Object*));
  SPIKETRACE_CALL(backend_end, bool(Object*));
  SPIKETRACE_CALL(backend_add_atom, bool(Object*, Symbol*, std::int32_t*));
  SPIKETRACE_CALL(backend_rule, bool(Object*, bool, const std::int32_t*, std::size_t,
                                     const std::int32_t*, std::size_t));
  SPIKETRACE_CALL(backend_weight_rule, bool(Object*, bool, const std::int32_t*, std::size_t,
                                            std::int32_t, const WeightedLiteral*, std::size_t));
  SPIKETRACE_CALL(backend_project, bool(Object*, const std::int32_t*, std::size_t));
  SPIKETRACE_CALL(control_configuration, bool(Object*, Object**));
  SPIKETRACE_CALL(configuration_root, bool(const Object*, std::uint32_t*));
  SPIKETRACE_CALL(configuration_map_at,
                  bool(const Object*, std::uint32_t, const char*, std::uint32_t*));
  SPIKETRACE_CALL(configuration_value_set, bool(Object*, std::uint32_t, const char*));
  SPIKETRACE_CALL(control_register_propagator, bool(Object*, const Propagator*, void*, bool));
  SPIKETRACE_CALL(propagate_init_solver_literal, bool(const Object*, std::int32_t, std::int32_t*));
  SPIKETRACE_CALL(assignment_is_true, bool(const Object*, std::int32_t, bool*));
  SPIKETRACE_CALL(assignment_decision_level, std::uint32_t(const Object*));
  SPIKETRACE_CALL(control_solve, bool(Object*, unsigned, const std::int32_t*, std::size_t, void*,
                                      void*, Object**));
  SPIKETRACE_CALL(solve_handle_model, bool(Object*, const Object**));
  SPIKETRACE_CALL(solve_handle_resume, bool(Object*));
  SPIKETRACE_CALL(solve_handle_close, bool(Object*));
  SPIKETRACE_CALL(model_is_true, bool(const Object*, std::int32_t, bool*));
  SPIKETRACE_CALL(model_symbols_size, bool(const Object*, unsigned, std::size_t*));
  SPIKETRACE_CALL(model_symbols, bool(const Object*, unsigned, Symbol*, std::size_t));
#undef SPIKETRACE_CALL
};

const Api& api();
/// Names the library to try first. It has no effect once one has been opened.
void prefer_library(const std::string& path);
/// Throws clingo's last error unless a call succeeded.
void require(bool succeeded);

using Control = std::unique_ptr<Object, void (*)(Object*)>;
Control make_control(const std::vector<std::string>& arguments, Logger logger, void* data);

Symbol number(int value);
Symbol string(const char* text);
Symbol function(const char* name, std::span<const Symbol> arguments);

int number_of(Symbol symbol);
std::string_view name_of(Symbol function);
std::string_view string_of(Symbol string);
std::span<const Symbol> arguments_of(Symbol function);

}  // namespace spiketrace::logic::clingo
