// Copies between the rows of an array, and a caller's tensor [time, batch, ...] of any strides.

// As in exchange.cpp.
enum { IMPORT_BITS, IMPORT_REALS, EXPORT, EXPORT_FINITE };
#define AXES 8

typedef struct {
  GLOBAL char* entries;
  i64 type;
  // Of a row, innermost first. An axis that it lacks has the size 1.
  i64 sizes[AXES], strides[AXES];
} Tensor;

ALWAYS_INLINED i64 place_in_row(const Tensor* tensor, i64 i) {
  if (tensor->sizes[1] == 1) return i * tensor->strides[0];
  i64 at = 0;
  UNROLLED for (int axis = 0; axis < AXES; ++axis) {
    at += i % tensor->sizes[axis] * tensor->strides[axis];
    i /= tensor->sizes[axis];
  }
  return at;
}

// Types are numbered as DType's enumerators.
ALWAYS_INLINED real entry_at(const Tensor* tensor, i64 at) {
  switch (tensor->type) {
    case 0: return ((GLOBAL unsigned char*)tensor->entries)[at] != 0;
    case 1: return ((GLOBAL signed char*)tensor->entries)[at];
    case 2: return ((GLOBAL unsigned char*)tensor->entries)[at];
    case 3: return ((GLOBAL short*)tensor->entries)[at];
    case 4: return ((GLOBAL u16*)tensor->entries)[at];
    case 5: return ((GLOBAL int*)tensor->entries)[at];
    case 6: return ((GLOBAL u32*)tensor->entries)[at];
    case 7: return ((GLOBAL i64*)tensor->entries)[at];
    case 8: return ((GLOBAL u64*)tensor->entries)[at];
    case 9: return ((GLOBAL float*)tensor->entries)[at];
#ifdef HAS_FLOAT64
    case 10: return ((GLOBAL double*)tensor->entries)[at];
#endif
  }
  return NOT_A_NUMBER;
}

#define AXIS(n) i64 size##n, i64 stride##n

KERNEL(GROUP_SIZE) NAME(i64 task, i64 groups, i64 samples, i64 steps, u64 scale, GLOBAL u64* counters,
                        GLOBAL char* array, i64 array_steps, i64 width, GLOBAL char* memory, i64 offset,
                        i64 type, i64 step_stride, i64 sample_stride, AXIS(0), AXIS(1), AXIS(2), AXIS(3),
                        AXIS(4), AXIS(5), AXIS(6), AXIS(7)) {
  const int lane = GROUP * GROUP_SIZE + LANE_IN_GROUP, lanes = groups * GROUP_SIZE;
  const Tensor tensor = {memory + offset,
                         type,
                         {size0, size1, size2, size3, size4, size5, size6, size7},
                         {stride0, stride1, stride2, stride3, stride4, stride5, stride6, stride7}};
  // A thread takes a real at a time, or a word of bits.
  const i64 items = task == IMPORT_BITS ? words_in(width) : width, in_item = task == IMPORT_BITS ? 32 : 1;
  int is_amiss = 0;
  EACH(n, samples * steps * items) {
    const i64 item = n % items, step = n / items % steps, sample = n / items / steps;
    const i64 own = (sample * array_steps + step) * items + item;
    u32 word = 0;
    NOT_UNROLLED for (i64 i = item * in_item; i < LEAST((item + 1) * in_item, width); ++i) {
      const i64 at = step * step_stride + sample * sample_stride + place_in_row(&tensor, i);
      const real x = task >= EXPORT ? ((REALS)array)[own] * REAL_OF_BITS(scale) : entry_at(&tensor, at);
      if (task >= EXPORT) ((REALS)tensor.entries)[at] = x;
      if (task == IMPORT_REALS) ((REALS)array)[own] = x;
      word |= (u32)(x != 0) << i % 32;
      is_amiss |= task == IMPORT_BITS ? x != 0 && x != 1 : !isfinite(x);
    }
    if (task == IMPORT_BITS) ((WORDS)array)[own] = word;
  }
  if (is_amiss && task != EXPORT) COUNT(task == EXPORT_FINITE ? INFINITE_EXPORTS : REFUSED_IMPORTS, 1);
}
