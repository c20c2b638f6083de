// What all kernels share. A loop deals its entries out to `lanes` threads of any number, and has no
// barrier inside, so the caller may give it one work-group or many. Every sum has a fixed order.

#define LANES int lane, int lanes
#define EACH(i, count) NOT_UNROLLED for (i64 i = lane; i < (count); i += lanes)
// The same for an `i` that fits 32 bits, which is far cheaper to divide.
#define EACH_ENTRY(count) NOT_UNROLLED for (int i = lane; i < (count); i += lanes)
// The same where a thread has so few entries that it can hold number `k` of them in a register.
#define EACH_HELD(count) \
  UNROLLED for (int k = 0, i = lane; k < ((count) + lanes - 1) / lanes; ++k, i += lanes) if (i < (count))

#define REALS GLOBAL real*
#define WORDS GLOBAL u32*
#define NOT_A_NUMBER ((real)FLOAT_OF_BITS(0x7fc00000))
#define INFINITE ((real)FLOAT_OF_BITS(0x7f800000))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))

// The counters of tally.h.
enum { EVENTS, EVENT_ROWS, DENSE_ROWS, UNSOUND_STATES, REFUSED_IMPORTS, INFINITE_EXPORTS };
#define COUNT(counter, amount) ATOMIC_ADD_U64(counters + (counter), (u64)(amount))

// A run of bits fills whole 64-bit words.
FUNCTION i64 words_in(i64 bits) { return (bits + 63) / 64 * 2; }

// These two pass a NaN on.
FUNCTION real larger(real a, real b) { return b > a || b != b ? b : a; }
FUNCTION real smaller(real a, real b) { return b < a || b != b ? b : a; }

// The entry so many strides of bytes further on. With 32-bit factors that is one instruction.
#define STRIDED(entry, count, stride) ((const REALS)((const GLOBAL char*)(entry) + (u64)(u32)(count) * (stride)))

// The rows of all samples and steps. Strides count bytes. `data` is null where there are none.
typedef struct {
  GLOBAL char* data;
  i64 sample_stride, step_stride;
} Rows;

FUNCTION Rows rows_at(GLOBAL char* data, i64 sample_stride, i64 step_stride) {
  Rows rows = {data, sample_stride, step_stride};
  return rows;
}

FUNCTION REALS row_of(Rows rows, i64 sample, i64 step) {
  return (REALS)(rows.data + sample * rows.sample_stride + step * rows.step_stride);
}
