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
};
