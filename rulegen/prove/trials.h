// What the testers of statement rules and of array rules share.
#pragma once

#include <string>
#include <vector>

#include "core/rules/rule.h"

namespace pleat {

struct TestOutcome {
    std::string counterexample;  // Empty if the two sides always agreed.
    bool is_thorough =
        false;  // Whether enough trials passed the guard, and could reach its numbers.
};

// A rule goes wrong near the numbers that it names, which small trials would never reach.
struct Thresholds {
    static constexpr int64_t largest = 256;

    explicit Thresholds(const RuleInstance& instance);

    std::vector<int64_t> sizes{5, 6, 7};  // And each `index` literal, with its neighbours.
    bool are_in_reach = true;
};

}  // namespace pleat
