// What generated code calls, and how it is called. Not for users: it changes with the compiler.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/pleat_runtime.h"

extern "C" {

// One call of a pipeline: its first error, and the copies it made of its inputs.
struct pleat_job;

// These return nonzero once the job has failed.
using pleat_body = int (*)(pleat_job* job, void* const* arguments);
using pleat_task = int (*)(pleat_job* job, void* closure, int64_t iteration);

// The arguments point at each input, each size and each output. Gives the pipeline's status.
int pleat_call(pleat_body body, void* const* arguments);

// Each `{}` in the message shows one of the values. Only a job's first failure is kept. Its
// tasks stop at their next iteration or acquire, and those that wait for permits are woken.
void pleat_fail(pleat_job* job, int status, const char* message, const int64_t* values);

// An extent below zero counts as zero. Null, with the job failed, if there is no such memory.
void* pleat_allocate(pleat_job* job, const char* name, int64_t element_bytes, int64_t rank,
                     const int64_t* extents);
void pleat_release(void* memory);

// The input, or if it overlaps the output a copy that lives as long as the job. Null on failure.
const void* pleat_distinct(pleat_job* job, const char* name, const void* input, int64_t input_bytes,
                           const void* output, int64_t output_bytes);

int pleat_parallel_for(pleat_job* job, pleat_task task, void* closure, int64_t begin, int64_t end);

// Runs the iterations 0 and 1, which unlike those of a loop may wait for each other.
int pleat_fork(pleat_job* job, pleat_task task, void* closure);

// It has a cache line to itself.
struct alignas(64) pleat_semaphore {
    std::atomic<int64_t> permits;
    std::atomic<int> sleepers;
};

// A number of permits below zero counts as zero.
void pleat_open_semaphore(void* memory, int64_t permits);
int pleat_acquire(pleat_job* job, pleat_semaphore* semaphore, int64_t permits);
void pleat_signal(pleat_semaphore* semaphore, int64_t permits);

void pleat_lock(pleat_job* job);
void pleat_unlock(pleat_job* job);

struct pleat_counters {
    std::atomic<int64_t> loads;
    std::atomic<int64_t> stores;
    std::atomic<int64_t> live;
    std::atomic<int64_t> peak;
};

// `elements` is negative for a release.
void pleat_count_storage(pleat_counters* counters, int64_t elements);
}
