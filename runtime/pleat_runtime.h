/* What compiled pipelines need at run time. Plain C, with no LLVM, Z3 or Boost behind it. */
#ifndef PLEAT_RUNTIME_H
#define PLEAT_RUNTIME_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a pipeline returns. */
enum { PLEAT_OK = 0, PLEAT_CHECK_FAILED = 1, PLEAT_OUT_OF_MEMORY = 2, PLEAT_EXTERN_FAILED = 3 };

/* The reason why the last pipeline that this thread called failed. */
const char* pleat_last_error(void);

/* Also hands each failure to `handler`, once, on the calling thread. Null restores silence. */
void pleat_set_error_handler(void (*handler)(const char* message));

/* `allocate` gives memory aligned to 64 bytes, or null. Nulls restore the defaults. Not to be
   called while a pipeline runs. */
void pleat_set_allocator(void* (*allocate)(size_t bytes), void (*release)(void* memory));

/* The most tasks that run at once. 0, the default, means one for each core that the calling
   thread may run on. */
void pleat_set_threads(int threads);

/* One argument of an extern stage. The element at coordinates `c` is at
   `data[sum((c[d] - dimensions[d].min) * dimensions[d].stride)]`. A scalar has rank 0. */
typedef struct {
    int64_t min;
    int64_t extent;
    int64_t stride;
} pleat_dimension;

typedef struct {
    void* data;
    int64_t rank;
    const pleat_dimension* dimensions;
} pleat_window;

/* The windows are the arguments as written, then the region to fill. Nonzero is a failure.
   It must not throw. */
typedef int (*pleat_extern)(const pleat_window* windows);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
