#include "logic/ground/ground.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

#include "base/fail.h"
#include "base/platform.h"
#include "logic/ground/atom_reader.h"
#include "logic/ground/division_trap.h"
#include "logic/ground/messages.h"
#include "logic/ground/xlog_calls.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

using clingo::api;
using clingo::require;

/// In literals. Past it, clingo's tables are worth handing back before the answer is built.
constexpr std::int64_t kLargeProgram = 100'000;

constexpr const char* kTheory =
    "#theory epistemic { t {}; &k/1: t, body; &m/1: t, body; &n/1: t, body; &o/1: t, body; &l/1: "
    "t, body }.";

/// Collects what clingo's grounder emits, in place of its solver.
class Grounder {
 public:
  Grounder(std::shared_ptr<Translation> translation, const ProgramOptions& options)
      : translation_(std::move(translation)),
        calls_(*translation_),
        limit_(options.limits.ground_size) {
    for (const auto& [name, value] : options.constants)
      arguments_.insert(arguments_.end(), {"-c", name + "=" + value});
    if (translation_->explains) arguments_.emplace_back("--keep-facts");
  }

  void run() {
    clingo::Control control(nullptr, nullptr);
    const std::vector<void*> observer = make_observer();
    const std::string preamble =
        fmt::format("{} #external __st_constraint(0..{}). __st_rule(0..{}).", kTheory,
                    std::ssize(translation_->constraints) - 1, std::ssize(translation_->rules) - 1);
    const clingo::Part base{"base", nullptr, 0};
    const bool has_ended = run_trapping_division([&] {
      control = clingo::make_control(arguments_, &Grounder::log, this);
      require(api().control_register_observer(
          control.get(), static_cast<const void*>(observer.data()), true, this));
      for (const std::string& text : {preamble, std::exchange(translation_->text, {})})
        check(api().control_add(control.get(), "base", nullptr, 0, text.c_str()));
      check(api().control_ground(control.get(), &base, 1, &Grounder::evaluate, this));
    });
    if (!has_ended)
      fail(
          "a division overflows clingo's 32-bit integers, as -2147483648 / -1 does; scale the "
          "numbers down, or use xlog, whose integers have 64 bits");
    // A subjective literal finds its atom by name.
    const bool names_facts =
        translation_->lists_views() || !subjectives_.empty() || translation_->group;
    const std::vector<bool> unnamed = names_facts ? std::vector<bool>() : unblamed_facts();
    AtomReader reader(*translation_, calls_.rows, unnamed, result);
    read_atoms(control.get(), reader);
    control.reset();
    if (size_ > kLargeProgram) release_freed_memory();
    resolve_subjectives();
    reader.finish();
    merge_facts(facts_, result);
  }

  Grounding result;
  std::atomic<bool> is_stopped = false;

 private:
  /// No exception may cross clingo's C interface.
  template <auto kMethod, class... Arguments>
  static bool guarded(Arguments... arguments, void* data) {
    auto& self = *static_cast<Grounder*>(data);
    try {
      if (!self.is_stopped) (self.*kMethod)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    return !self.is_stopped && !self.failure_;
  }

  template <auto kMethod, class... Arguments>
  static void* callback(void (Grounder::*)(Arguments...)) {
    bool (*function)(Arguments..., void*) = &guarded<kMethod, Arguments...>;
    return reinterpret_cast<void*>(function);
  }

  static std::vector<void*> make_observer() {
#define SPIKETRACE_ON(method) callback<&Grounder::method>(&Grounder::method)
    std::vector<void*> observer{nullptr,
                                nullptr,
                                nullptr,
                                SPIKETRACE_ON(on_rule),
                                SPIKETRACE_ON(on_weight_rule),
                                nullptr,
                                nullptr,
                                nullptr,
                                nullptr,
                                SPIKETRACE_ON(on_external),
                                nullptr,
                                nullptr,
                                nullptr,
                                SPIKETRACE_ON(on_number),
                                SPIKETRACE_ON(on_word),
                                SPIKETRACE_ON(on_compound),
                                nullptr,
                                SPIKETRACE_ON(on_subjective),
                                nullptr};
#undef SPIKETRACE_ON
    constexpr int kOutputCsp = 9, kFirstWithoutIt = 6;
    int major = 0, minor = 0, revision = 0;
    api().version(&major, &minor, &revision);
    if (minor < kFirstWithoutIt) observer.insert(observer.begin() + kOutputCsp, nullptr);
    return observer;
  }

  static bool evaluate(const void*, const char* name, const clingo::Symbol* arguments,
                       std::size_t size, void* data, clingo::Yield yield, void* yield_data) {
    xlog::Calls::Symbols values;
    return guarded<&Grounder::on_call, const char*, std::span<const clingo::Symbol>,
                   xlog::Calls::Symbols*>(name, {arguments, size}, &values, data) &&
           yield(values.data(), values.size(), yield_data);
  }
  void on_call(const char* name, std::span<const clingo::Symbol> arguments,
               xlog::Calls::Symbols* values) {
    const bool wants_facts = name == std::string_view("facts");
    *values = wants_facts ? take_facts(clingo::number_of(arguments[0])) : calls_(name, arguments);
  }

  xlog::Calls::Symbols take_facts(int index) {
    const FactTable table = std::exchange(translation_->facts.at(index), {});
    xlog::Calls::Symbols facts;
    facts.reserve(table.rows());
    for (std::size_t row = 0; row < table.rows(); ++row) facts.push_back(table.atom_at(row));
    return facts;
  }

  static void log(int code, const char* message, void* data) {
    guarded<&Grounder::on_message, int, const char*>(code, message, data);
  }

  void on_message(int code, const char* message) { note_message(code, message, *translation_); }

  /// Our own errors come first, since clingo knows only that a callback failed.
  void check(bool succeeded) {
    if (failure_) std::rethrow_exception(failure_);
    translation_->throw_errors();
    require(succeeded);
  }

  void count(std::size_t literals) {
    size_ += static_cast<std::int64_t>(literals) + 1;
    if (size_ > limit_)
      fail(
          "the ground program has passed the limit of {} literals; raise it, or look for a rule "
          "that never stops deriving",
          limit_);
  }

  void add(GroundRule rule) {
    count(rule.head.size() + rule.body.size());
    for (const auto* literals : {&rule.head, &rule.body}) {
      for (const Literal literal : *literals) note(std::abs(literal));
    }
    result.program.rules.push_back(std::move(rule));
  }
  void note(Atom atom) { result.program.atoms = std::max(result.program.atoms, atom); }

  void on_rule(bool is_choice, const Atom* head, std::size_t heads, const Literal* body,
               std::size_t size) {
    if (is_choice || heads != 1 || size > 0)
      return add({{head, head + heads}, {body, body + size}, is_choice});
    count(1);
    note(*head);
    if (*head >= std::ssize(facts_)) facts_.resize(std::size_t{2} * *head);
    facts_[*head] = true;
  }

  void on_weight_rule(bool is_choice, const Atom* head, std::size_t heads, std::int32_t bound,
                      const clingo::WeightedLiteral* body, std::size_t size) {
    if (size == 0 && bound > 0) return;
    GroundRule rule{.head = {head, head + heads}, .is_choice = is_choice, .bound = bound};
    for (const auto& [literal, weight] : std::span(body, size)) {
      rule.body.push_back(literal);
      rule.weights.push_back(weight);
    }
    add(std::move(rule));
  }

  void on_external(Atom atom, int type) {
    count(1);
    if (type == clingo::kTrue || type == clingo::kFree)
      add({.head = {atom}, .is_choice = type == clingo::kFree});
  }

  // Theory terms are spelt as the symbols that they were made from.
  struct TheoryTerm {
    std::string text;
    int depth = 0;
  };
  void set_term(std::uint32_t id, TheoryTerm term) {
    terms_.resize(std::max<std::size_t>(terms_.size(), id + 1));
    terms_[id] = std::move(term);
  }
  void on_number(std::uint32_t id, int number) { set_term(id, {std::to_string(number)}); }
  void on_word(std::uint32_t id, const char* word) { set_term(id, {word}); }
  void on_compound(std::uint32_t id, int name, const std::uint32_t* arguments, std::size_t size) {
    TheoryTerm made{name >= 0 ? terms_[name].text : ""};
    const bool has_brackets = made.text != "-" && (size > 0 || name < 0);
    if (has_brackets) made.text += '(';
    for (std::size_t k = 0; k < size; ++k) {
      const TheoryTerm& argument = terms_[arguments[k]];
      check_ground_term(argument.depth, made.text.size());
      (made.text += k > 0 ? "," : "") += argument.text;
      made.depth = std::max(made.depth, argument.depth + (has_brackets ? 1 : 0));
    }
    if (has_brackets) made.text += name < 0 && size == 1 ? ",)" : ")";
    set_term(id, std::move(made));
  }
  void on_subjective(Atom atom, std::uint32_t id, const std::uint32_t*, std::size_t) {
    note(atom);
    subjectives_.emplace_back(atom, id);
  }

  /// A violated constraint is shown with its atoms.
  std::vector<bool> unblamed_facts() const {
    std::vector<bool> facts = facts_;
    facts.resize(result.program.atoms + 1);
    for (const GroundRule& rule : result.program.rules) {
      if (!rule.is_constraint()) continue;
      for (const Literal literal : rule.body) facts[std::abs(literal)] = false;
    }
    return facts;
  }

  void read_atoms(clingo::Object* control, AtomReader& reader) {
    const clingo::Object* atoms = nullptr;
    clingo::Iterator at = 0;
    bool is_valid = false;
    require(api().control_symbolic_atoms(control, &atoms) &&
            api().symbolic_atoms_begin(atoms, nullptr, &at));
    for (; require(api().symbolic_atoms_is_valid(atoms, at, &is_valid)), is_valid;
         require(api().symbolic_atoms_next(atoms, at, &at))) {
      clingo::Symbol symbol = 0;
      Atom atom = 0;
      require(api().symbolic_atoms_symbol(atoms, at, &symbol) &&
              api().symbolic_atoms_literal(atoms, at, &atom));
      note(atom);
      if (atom > 0) reader.read(symbol, atom);
    }
  }

  /// Leaves only "know a" and "possible a", since "know not a" is "not possible a".
  void resolve_subjectives() {
    GroundProgram& program = result.program;
    std::unordered_map<std::string_view, Atom> atoms;
    if (!subjectives_.empty()) atoms.reserve(result.named.size());
    for (std::size_t k = 0; !subjectives_.empty() && k < result.named.size(); ++k)
      atoms.emplace(result.named[k].name, result.named[k].atom);
    std::vector<bool> is_flipped(program.atoms + 1);
    const Atom underivable = program.add_atom();
    for (const auto& [atom, id] : subjectives_) {
      const std::string_view text = terms_[id].text;
      const auto target = atoms.find(text.substr(2, text.size() - 3));
      is_flipped[atom] = text[0] == 'n' || text[0] == 'o';
      program.modals.push_back({atom, target == atoms.end() ? underivable : target->second,
                                text[0] != 'm' && text[0] != 'n', text[0] == 'k'});
    }
    for (GroundRule& rule : program.rules) {
      for (Literal& literal : rule.body)
        literal = is_flipped[std::abs(literal)] ? -literal : literal;
    }
  }

  std::shared_ptr<Translation> translation_;
  xlog::Calls calls_;
  std::vector<std::string> arguments_;
  std::int64_t limit_, size_ = 0;
  std::exception_ptr failure_;
  std::vector<TheoryTerm> terms_;
  /// By atom. It may end before the last.
  std::vector<bool> facts_;
  std::vector<std::pair<Atom, std::uint32_t>> subjectives_;
};

}  // namespace

Grounding ground(const std::shared_ptr<Translation>& translation, const ProgramOptions& options,
                 const Watch& watch) {
  const auto grounder = std::make_shared<Grounder>(translation, options);
  // clingo recurses on terms, and rules can build them far deeper than any text may be.
  watch.supervise([grounder] { grounder->run(); }, [&] { grounder->is_stopped = true; }, true,
                  kDeepStack);
  return std::move(grounder->result);
}

}  // namespace spiketrace::logic
