// What the testers of statement rules and of array rules share.
#pragma once

#include <string>
#include <vector>

#include "core/logic/solver.h"
#include "core/rules/rule.h"

namespace pleat {

// Part of the key of remembered trials. Raise it whenever they learn to see more.
inline constexpr int trials_version = 3;

struct TestOutcome {
    std::string counterexample;  // Empty if the replacement never went wrong.
    bool is_thorough = false;    // Whether enough trials counted, and could reach the thresholds.
};

// A rule goes wrong near the numbers that it names, which small trials would never meet: its
// literals, the values at which its comparisons turn, and the ends of the types that it narrows to.
struct Thresholds {
    static constexpr int64_t largest_small_size = 32;
    static constexpr int64_t largest_size = 70'000;

    Thresholds(const RuleInstance& instance, Solver& solver);

    // Those values and their neighbours, as far as the type has them. Never empty.
    std::vector<Scalar> values_of(Elem elem) const;

    std::vector<Scalar> values;
    std::vector<int64_t> small_sizes{5, 6, 7};
    std::vector<int64_t> large_sizes{300};  // Each gets only a few trials.
    // False if the rule could tell a size that no trial has from those that they have.
    bool are_in_reach = true;

private:
    void add(Scalar value);
    void add_size(Wide size);
    void add_turning_point(Term condition, Solver& solver);
    void add_ends_of_counts(Term term);
};

}  // namespace pleat
