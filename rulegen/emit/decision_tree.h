// Merges plans so that a test that rules share runs once. Trying the branches of a tree in order
// is the same as trying the rules in order.
#pragma once

#include <functional>

#include "core/rules/plan.h"

namespace pleat {

struct DecisionTree {
    Step step;
    std::vector<DecisionTree> branches;
};

std::vector<DecisionTree> merge_plans(std::span<const Plan> plans);

// As nested blocks of C++, each of which `text` opens.
std::string trees_text(const std::vector<DecisionTree>& trees,
                       const std::function<std::string(const Step&)>& text, size_t depth = 1);

}  // namespace pleat
