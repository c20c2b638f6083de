#include "spiketrace/graph/control_flow.h"

#include <string_view>
#include <utility>

#include "base/fail.h"
#include "graph/trace.h"
#include "spiketrace/shape/conditions.h"

namespace spiketrace {
namespace {

/// Narrows the trace's guard to where `taken` holds, and undoes the states set meanwhile.
class Branch {
 public:
  explicit Branch(Expr taken)
      : tracer_(Tracer::active()), outer_(tracer_.guard), before_(states()) {
    tracer_.guard = outer_ ? outer_ * taken : taken;
  }
  Branch(const Branch&) = delete;
  Branch& operator=(const Branch&) = delete;
  ~Branch() {
    tracer_.guard = outer_;
    for (std::size_t i = 0; i < before_.size(); ++i) tracer_.step().states[i].next = before_[i].id;
  }

  std::vector<Expr> states() const {
    std::vector<Expr> nodes;
    for (const StepState& state : tracer_.step().states)
      nodes.push_back({&tracer_.graph(), state.next});
    return nodes;
  }

 private:
  Tracer& tracer_;
  Expr outer_;
  std::vector<Expr> before_;
};

struct Outcome {
  Values results;
  std::vector<Expr> states;
};

Outcome trace_branch(Expr taken, const std::function<Values()>& body) {
  const Branch branch(taken);
  Values results = body();
  return {std::move(results), branch.states()};
}

/// An unbatched value may meet a batched one of the same per-sample shape: it is the same for
/// every sample.
void require_same_shapes(std::string_view what, const Values& a, const Values& b) {
  if (a.size() != b.size()) {
    fail("{} have {} and {} arrays; make them alike", what, a.size(), b.size());
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].dims() == b[i].dims()) continue;
    fail("{} differ in array {}, with the shapes {} and {}; make them alike", what, i,
         a[i].shape().str(), b[i].shape().str());
  }
}

void require_rounds(std::string_view function, std::int64_t rounds) {
  if (rounds >= 0 && rounds <= kMaxLoopRounds) return;
  fail("{}: {} rounds were asked for; inner loops are unrolled, so give from 0 to {}", function,
       rounds, kMaxLoopRounds);
}

}  // namespace

void check(const TracingBool& condition) {
  Tracer::active();  // Outside a trace, nothing would ever verify it.
  register_condition(condition);
}

Values cond(const Operand& predicate, const std::function<Values()>& if_true,
            const std::function<Values()>& if_false) {
  if (element_count(predicate.dims()) != 1) {
    fail(
        "the predicate has shape {}; give one value, or one for each sample. To choose entry by "
        "entry, use where",
        predicate.shape().str());
  }
  Tracer& tracer = Tracer::active();
  const Expr given = tracer.unwrap(predicate);
  const Expr taken = elementwise(Opcode::not_equal, {given, given.like(0)});
  const Outcome yes = trace_branch(taken, if_true);
  const Outcome no = trace_branch(1 - taken, if_false);
  require_same_shapes("cond: the two branches", yes.results, no.results);

  for (std::size_t i = 0; i < yes.states.size(); ++i) {
    tracer.step().states[i].next =
        expand(select(taken, yes.states[i], no.states[i]), Rate::step).id;
  }
  Values chosen;
  for (std::size_t i = 0; i < yes.results.size(); ++i) {
    const Value& a = yes.results[i];
    const Value& b = no.results[i];
    chosen.push_back(tracer.wrap(select(taken, tracer.unwrap(a), tracer.unwrap(b)), a.dims(),
                                 predicate.batched() || a.batched() || b.batched()));
  }
  return chosen;
}

Values fori_loop(std::int64_t rounds,
                 const std::function<Values(std::int64_t, const Values&)>& body, Values carry) {
  require_rounds("fori_loop", rounds);
  for (std::int64_t round = 0; round < rounds; ++round) {
    Values next = body(round, carry);
    require_same_shapes("fori_loop: the carry and the body's result", carry, next);
    carry = std::move(next);
  }
  return carry;
}

Values while_loop(const std::function<Value(const Values&)>& proceed,
                  const std::function<Values(const Values&)>& body, Values carry,
                  std::int64_t max_rounds) {
  require_rounds("while_loop", max_rounds);
  const auto advance = [&] {
    Values next = body(carry);
    require_same_shapes("while_loop: the carry and the body's result", carry, next);
    return next;
  };
  // A sample that has stopped is not tested again, since the test may set states or draw numbers.
  const auto test = [&] { return Values{proceed(carry)}; };
  Values running;
  for (std::int64_t round = 0; round < max_rounds; ++round) {
    running = round == 0 ? test() : cond(running[0], test, [&] { return running; });
    carry = cond(running[0], advance, [&] { return carry; });
  }
  return carry;
}

}  // namespace spiketrace
