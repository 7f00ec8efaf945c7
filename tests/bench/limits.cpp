// What one core can do at best, in seconds for each element of a picture: copy elements of 1, 2 and
// 4 bytes, add floats, and take their square roots. Built with -O3 -march=native -fno-math-errno.
#include <array>
#include <cstdio>
#include <cstring>
#include <vector>

#include "tests/bench/timing.h"

namespace {

constexpr size_t elements = size_t{bench::height} * bench::width;

// Enough values to fill the vector units, and few enough to stay in registers.
template <typename Step>
double arithmetic(Step step) {
    std::array<float, 96> values{};
    const volatile float unknown = 1.5F;
    const double seconds = bench::fastest(20, [&] {
        std::array<float, 96> own = values;
        const float operand = unknown;
        for (size_t done = 0; done < elements; done += own.size()) {
            for (float& each : own) each = step(each, operand);
        }
        values = own;
    });
    return *std::max_element(values.begin(), values.end()) > 0 ? seconds / elements : 0;
}

}  // namespace

int main() {
    for (const size_t bytes : {1, 2, 4}) {
        const std::vector<char> from(elements * bytes, 1);
        std::vector<char> to(from.size());
        const double seconds = bench::fastest(20, [&] {
            for (size_t at = 0; at < to.size(); at += bench::width)
                std::memcpy(&to[at], &from[at], bench::width);
        });
        std::printf("copy%zu %g\n", bytes, to.back() == 1 ? seconds / elements : 0);
    }
    std::printf("add %g\n", arithmetic([](float a, float b) { return a + b; }));
    std::printf("sqrt %g\n", arithmetic([](float a, float b) { return std::sqrt(a + b); }));
}
