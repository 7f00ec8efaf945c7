// A rule as a straight list of steps over numbered registers. The interpreter runs a plan; the
// generator merges plans into trees and prints them as C++. A plan refers to no context.
#pragma once

#include "core/rules/rule.h"
#include "core/rules/step.h"

namespace pleat {

struct Plan {
    Op root;
    int registers = 1;
    std::vector<Step> steps = {};

    bool operator==(const Plan&) const = default;
};

// One plan for each group of the rule's types that share one. Raises `Error` if the pattern cannot
// be matched.
std::vector<Plan> plans_for(const Rule& rule, Collect collect);

// The variables that the plan for this instance binds to one atom of a sum, never to a constant.
std::vector<Symbol> atom_variables(const Rule& rule, const RuleInstance& instance, Collect collect);

}  // namespace pleat
