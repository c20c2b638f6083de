// Writes a product with a small matrix. Some adjacent columns, a *strip*, are summed in registers,
// over the inputs in rising order, as events/kernels/products-inl.h sums them.
//
// Spikes need no list: the loop takes the lowest set bit of a word, and adds that row of the
// matrix. Its branches depend on the word alone, so the processor finds them out while earlier rows
// are still on their way from the cache. Real inputs are taken densely, four rows of x at a time.

#include <algorithm>

#include "backends/cpu/panels.h"
#include "backends/cpu/x86/assembler.h"
#include "base/dispatch.h"

namespace spiketrace::cpu::x86 {
namespace {

class ProductWriter {
 public:
  ProductWriter(Assembler& code, const kernel::Product& product, bool reads_plain_matrix)
      : code_(code),
        product_(product),
        inputs_(static_cast<int>(code.format(product.x.bits).inner)),
        outputs_(code.format(product.out).width),
        entry_bytes_(code.vector_bytes / code.lanes) {
    with_real_type(code.program.dtype, [&]<class T>(T) {
      const Panels<T> matrix = reads_plain_matrix ? Panels<T>{nullptr, outputs_, outputs_}
                                                  : PanelLayout<T>(inputs_, outputs_).at(nullptr);
      row_bytes_ = static_cast<int>(matrix.row_stride * sizeof(T));
      panel_bytes_ = matrix.panel_stride * sizeof(T);
    });
  }

  void write_for_spikes() {
    constexpr int kMostSums = 16;
    code_.begin_rows({product_.x.bits, product_.matrix, product_.out});
    code_.xor_(events_, events_);
    code_.loop_over_rows(1, [&] {
      for_each_strip(std::min(kMostSums, code_.registers), [&](Strip strip) { sum_events(strip); });
    });
    code_.add(code_.counts(offsetof(Counts, events)), events_);
  }

  void write_for_reals() {
    constexpr int kRows = 4;
    code_.begin_rows({product_.x.values, product_.matrix, product_.out});
    for (const int rows : {kRows, 1}) {
      // A register for each sum, one for each vector of weights, and one for the input.
      const int widest = (code_.registers - 1) / (rows + 1);
      code_.loop_over_rows(
          rows, [&] { for_each_strip(widest, [&](Strip strip) { sum_densely(strip, rows); }); });
    }
  }

 private:
  /// In vectors.
  struct Strip {
    int first, count;
  };

  /// As few strips as there can be, and about equally wide.
  void for_each_strip(int widest, const auto& write) const {
    const int vectors = code_.vectors_for(outputs_);
    const int strips = (vectors + widest - 1) / widest;
    for (int k = 0; k < strips; ++k) {
      const int first = vectors * k / strips;
      write(Strip{first, vectors * (k + 1) / strips - first});
    }
  }

  /// One vector of the matrix's row that starts at `row`.
  Xbyak::Address weights(const Xbyak::Reg64& row, int vector) const {
    const std::int64_t byte = std::int64_t{vector} * code_.vector_bytes;
    return code_.ptr[row + (byte / kPanelBytes * panel_bytes_ + byte % kPanelBytes)];
  }

  void store_sums(const Xbyak::RegExp& row, Strip strip, int first_sum) {
    for (int v = 0; v < strip.count; ++v) {
      const std::int64_t byte = std::int64_t{strip.first + v} * code_.vector_bytes;
      code_.vmovups(code_.ptr[row + byte], code_.vector(first_sum + v));
    }
  }

  void sum_events(Strip strip) {
    const Xbyak::Reg64& word = code_.rdx;
    const Xbyak::Reg64& row = code_.rcx;
    const Xbyak::Reg64& word_index = code_.rsi;
    const Xbyak::Reg64& words_rows = code_.r15;
    for (int v = 0; v < strip.count; ++v) code_.clear(code_.vector(v));
    code_.lea(words_rows, code_.ptr[code_.row(product_.matrix)]);
    code_.xor_(word_index, word_index);

    Xbyak::Label word_done;
    const Xbyak::Label next_word = code_.L();
    code_.mov(word, code_.ptr[code_.row(product_.x.bits) + word_index * sizeof(Word)]);
    if (strip.first == 0) {
      code_.popcnt(row, word);
      code_.add(events_, row);
    }
    code_.test(word, word);
    code_.jz(word_done, Assembler::kFar);
    const Xbyak::Label next_event = code_.L();
    code_.tzcnt(row, word);
    code_.imul(row, row, row_bytes_);
    code_.add(row, words_rows);
    for (int v = 0; v < strip.count; ++v)
      code_.combine(Arithmetic::add, code_.vector(v), code_.vector(v),
                    weights(row, strip.first + v));
    code_.blsr(word, word);
    code_.jnz(next_event, Assembler::kFar);
    code_.L(word_done);

    if (inputs_ > kWordBits) {
      code_.add(words_rows, kWordBits * row_bytes_);
      code_.inc(word_index);
      code_.cmp(word_index, words_for(inputs_));
      code_.jb(next_word, Assembler::kFar);
    }
    store_sums(code_.row(product_.out), strip, 0);
  }

  /// Row r of up to four, given the stride and three times that.
  Xbyak::RegExp nth_row(const Xbyak::RegExp& first, int r) const {
    if (r == 0) return first;
    return r == 3 ? first + code_.r15 : first + code_.r14 * r;
  }

  void load_strides(Ref ref) {
    code_.mov(code_.r14, code_.row_stride(ref));
    code_.lea(code_.r15, code_.ptr[code_.r14 + code_.r14 * 2]);
  }

  void sum_densely(Strip strip, int rows) {
    const Xbyak::Reg64& input = code_.rdx;
    const Xbyak::Reg64& row = code_.rcx;
    const Xbyak::Reg64& inputs_left = code_.rsi;
    const int sums = rows * strip.count;
    const Assembler::Vector x = code_.vector(sums + strip.count);
    for (int k = 0; k < sums; ++k) code_.clear(code_.vector(k));
    code_.lea(input, code_.ptr[code_.row(product_.x.values)]);
    code_.lea(row, code_.ptr[code_.row(product_.matrix)]);
    load_strides(product_.x.values);
    code_.mov(inputs_left, inputs_);

    const Xbyak::Label next_input = code_.L();
    for (int v = 0; v < strip.count; ++v)
      code_.vmovups(code_.vector(sums + v), weights(row, strip.first + v));
    for (int r = 0; r < rows; ++r) {
      code_.broadcast(x, nth_row(input, r));
      for (int v = 0; v < strip.count; ++v)
        code_.accumulate(false, code_.vector(r * strip.count + v), x, code_.vector(sums + v));
    }
    code_.add(input, entry_bytes_);
    code_.add(row, row_bytes_);
    code_.dec(inputs_left);
    code_.jnz(next_input, Assembler::kFar);

    load_strides(product_.out);
    for (int r = 0; r < rows; ++r)
      store_sums(nth_row(code_.row(product_.out), r), strip, r * strip.count);
  }

  Assembler& code_;
  const kernel::Product& product_;
  const Xbyak::Reg64& events_ = code_.r14;
  int inputs_;
  std::int64_t outputs_;
  int entry_bytes_;
  /// From one row of the matrix to the next, and from one panel to the next.
  int row_bytes_ = 0;
  std::int64_t panel_bytes_ = 0;
};

}  // namespace

void write_product(Assembler& code, const kernel::Product& product, bool reads_plain_matrix) {
  ProductWriter writer(code, product, reads_plain_matrix);
  product.x.values ? writer.write_for_reals() : writer.write_for_spikes();
}

}  // namespace spiketrace::cpu::x86
