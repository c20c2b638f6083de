// einsum and embedding, as products whose outputs need no moving afterwards: a move between a
// product and its neurons would cut the trace.

#include <algorithm>
#include <cctype>
#include <map>

#include "base/fail.h"
#include "graph/trace.h"
#include "graph/weight_rewrites.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/operators.h"

namespace spiketrace {
namespace {

using Letters = std::string;

bool has(const Letters& letters, char letter) { return letters.find(letter) != Letters::npos; }

/// Those of `letters` that are in `others`, or that are not, once each.
Letters filter(const Letters& letters, const Letters& others, bool wanted) {
  Letters kept;
  for (const char letter : letters) {
    if (has(others, letter) == wanted && !has(kept, letter)) kept += letter;
  }
  return kept;
}

struct Term {
  Letters letters;
  Expr value;
};

/// An einsum for one sample: the batch letter is gone, and so is every axis of size 1.
class Contraction {
 public:
  Contraction(const std::string& subscripts, const Value& a, const Value& b)
      : subscripts_(subscripts), batched_(a.batched() || b.batched()) {
    std::string text = subscripts;
    std::erase(text, ' ');
    const std::size_t comma = text.find(','), arrow = text.find("->");
    if (comma > arrow || arrow == std::string::npos) refuse("write two operands and the result");
    a_ = read(text.substr(0, comma), a);
    b_ = read(text.substr(comma + 1, arrow - comma - 1), b);
    out_ = text.substr(arrow + 2);
    if (batched_ && (!out_.starts_with(batch_) || sizes_.contains(batch_)))
      refuse("the batch's letter must begin the result, and name no other axis");
    out_.erase(0, batched_ ? 1 : 0);
    if (filter(out_, a_.letters + b_.letters, true) != out_)
      refuse("each letter of the result must be an operand's, and appear once");
    dims_ = dims_of(out_);
    for (Letters* letters : {&a_.letters, &b_.letters, &out_})
      std::erase_if(*letters, [&](char letter) { return sizes_.at(letter) == 1; });
    if (b.batched()) std::swap(a_, b_);
    has_matrix_ = a.batched() != b.batched();
  }

  Value result() const {
    const Letters summed = filter(a_.letters + b_.letters, out_, false);
    return Tracer::active().wrap(has_matrix_ && !summed.empty() ? as_product() : literally(summed),
                                 dims_, batched_);
  }

 private:
  [[noreturn]] void refuse(const std::string& remedy) const {
    fail("einsum: '{}' cannot be used here; {}, as in 'bi,ij->bj'", subscripts_, remedy);
  }

  Term read(Letters letters, const Value& x) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    if (std::ssize(letters) != x.ndim() || !std::ranges::all_of(letters, is_letter))
      refuse(fmt::format("give a letter for each axis of {}", x.shape().str()));
    if (x.batched()) {
      if (batch_ != 0 && batch_ != letters[0]) refuse("give both batch axes the same letter");
      batch_ = letters[0];
      letters.erase(0, 1);
    }
    for (std::size_t k = 0; k < letters.size(); ++k) {
      const std::int64_t size = sizes_.try_emplace(letters[k], x.dims()[k]).first->second;
      if (size != x.dims()[k])
        refuse(fmt::format("'{}' has the sizes {} and {}; make them equal", letters[k], size,
                           x.dims()[k]));
    }
    return {letters, Tracer::active().unwrap(x)};
  }

  Dims dims_of(const Letters& letters) const {
    Dims dims;
    for (const char letter : letters) dims.push_back(sizes_.at(letter));
    return dims;
  }
  std::int64_t size_of(const Letters& letters) const { return element_count(dims_of(letters)); }

  /// Where an array with the axes `stored` has each entry of one with the axes `wanted`.
  Strided layout(const Letters& stored, const Letters& wanted) const {
    const Dims strides = row_major_strides(dims_of(stored));
    Strided result{dims_of(wanted), Dims(wanted.size())};
    for (std::size_t k = 0; k < stored.size(); ++k)
      result.strides[wanted.find(stored[k])] += strides[k];
    return result.merged();
  }
  Expr arranged(const Term& term, const Letters& wanted) const {
    return view(term.value, layout(term.letters, wanted));
  }

  Expr literally(const Letters& summed) const {
    const Letters all = out_ + summed;
    const Rate rate = std::max(a_.value->rate, b_.value->rate);
    const auto factor = [&](const Term& term) {
      return Tracer::active().guarded(expand(arranged(term, all), rate), 1);
    };
    const Expr left = factor(a_);
    return fold(Opcode::add, left * factor(b_), layout(out_, all), size_of(out_));
  }

  Expr as_product() const {
    // The matrix is applied again for each entry of the result's leading axes that it lacks.
    const Letters runs(out_.begin(), std::ranges::find_if(out_, [&](char letter) {
                         return has(b_.letters, letter);
                       }));
    const Letters inputs = filter(a_.letters, runs, false), outputs = out_.substr(runs.size());
    const Letters added = filter(outputs, inputs, false), all = inputs + added;
    const Letters unused = filter(b_.letters, all, false);
    const Expr x = arranged(a_, runs + inputs);
    const Expr weights =
        fold(Opcode::add, arranged(b_, all + unused), layout(all, all + unused), size_of(all));
    if (added == outputs) return product_by_parts(x, weights, size_of(inputs));
    return product(Tracer::active().guarded(x, 0), weights, size_of(inputs),
                   connect(inputs, added, outputs));
  }

  /// Each input reaches the outputs that agree with it on the letters that they share.
  Connection connect(const Letters& inputs, const Letters& added, const Letters& outputs) const {
    constexpr std::int64_t kMaxSynapses = 1 << 28;
    const Strided ends = layout(outputs, inputs + added);
    if (ends.size() > kMaxSynapses)
      refuse(
          fmt::format("it needs {} synapses, past the limit of {}; put the axes that the shared "
                      "operand lacks first",
                      ends.size(), kMaxSynapses));
    Fanout fanout;
    for (std::int64_t i = 0; i <= size_of(inputs); ++i)
      fanout.offsets.push_back(i * size_of(added));
    ends.for_each([&](auto, std::int64_t address) { fanout.ends.push_back(address); });
    return {
        .wiring = std::make_shared<Wiring>(size_of(inputs), size_of(outputs), std::move(fanout)),
        .weighted = true};
  }

  const std::string& subscripts_;
  bool batched_, has_matrix_ = false;
  char batch_ = 0;
  std::map<char, std::int64_t> sizes_;
  Term a_, b_;
  Letters out_;
  Dims dims_;
};

}  // namespace

Value einsum(const std::string& subscripts, const Operand& a, const Operand& b) {
  const Composite composite;
  return Contraction(subscripts, a, b).result();
}

Value embedding(const Operand& indices, const Operand& table) {
  const Composite composite;
  if (table.batched() || table.ndim() != 2)
    fail("embedding: the table has shape {}; give a shared [entries, size]", table.shape().str());
  const std::int64_t entries = table.dims()[0];
  const Value chosen = one_hot(indices, entries);
  Value rows = matmul(chosen, table);
  Tracer& tracer = Tracer::active();
  if (tracer.unwrap(indices)->name != ports::kInput) {
    const Value found = max(chosen, {-1}, true);
    return rows + (1 - found / found);  // 0 / 0 is the NaN.
  }
  std::int64_t& limit = tracer.step().input_entries;
  limit = limit == 0 ? entries : std::min(limit, entries);
  return rows;
}

}  // namespace spiketrace
