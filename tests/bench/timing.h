#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {

// Of every picture. pipelines.py has the same.
inline constexpr int height = 1536;
inline constexpr int width = 2560;

template <typename Work>
double fastest(int runs, Work work) {
    double least = HUGE_VAL;
    for (int i = 0; i < runs; i++) {
        const auto start = std::chrono::steady_clock::now();
        work();
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        least = std::min(least, took.count());
    }
    return least;
}

}  // namespace bench
