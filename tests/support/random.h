#pragma once

#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace pleat::test {

// Draws the same values on every platform, which the standard distributions do not.
class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    uint64_t bits() { return engine_(); }
    int between(int least, int most) {
        return least + static_cast<int>(engine_() % (most - least + 1));
    }
    bool one_in(int count) { return engine_() % count == 0; }

    template <typename T>
    T pick(const std::vector<T>& choices) {
        return choices[engine_() % choices.size()];
    }
    std::string word(const std::vector<std::string>& choices) { return pick(choices); }

private:
    std::mt19937_64 engine_;
};

// PLEAT_CASES and PLEAT_FIRST_SEED make a property test longer, or repeat one case.
inline std::vector<uint64_t> seeds(int usual_count) {
    const char* count = std::getenv("PLEAT_CASES");
    const char* first = std::getenv("PLEAT_FIRST_SEED");
    std::vector<uint64_t> all(count != nullptr ? std::stoi(count) : usual_count);
    std::iota(all.begin(), all.end(), first != nullptr ? std::stoull(first) : 0);
    return all;
}

}  // namespace pleat::test
