#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "runtime/internal.h"

struct pleat_job {
    std::atomic<int> status{PLEAT_OK};
    // Fixed, so that running out of memory can be reported.
    std::array<char, 512> message{};
    std::vector<void*> copies;
    std::mutex atomic_section;
    int awake = 1;  // The threads in this job that could go on. Guarded by the pool's mutex.

    // Whether this is the first failure, which is the only one kept.
    bool fail(int failure, const char* text, const int64_t* values);
};
