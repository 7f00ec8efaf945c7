#include "rulegen/emit/decision_tree.h"

namespace pleat {
namespace {

// Whether no term passes both steps, so that their order does not matter.
bool excludes(const Step& a, const Step& b) {
    if (a.in != b.in) return false;
    const auto op_of = [](const Step& step) {
        return step.action == Action::Constant ? Op::Const : step.op;
    };
    const auto tests_op = [](const Step& step) {
        return step.action == Action::IsOp || step.action == Action::Constant;
    };
    if (tests_op(a) && tests_op(b)) return op_of(a) != op_of(b);
    if (a.action != b.action) return false;
    if (a.action == Action::IsType) return (a.types & b.types) == ElemSet();
    const bool are_literals =
        a.recipe.kind == Recipe::Kind::Literal && b.recipe.kind == Recipe::Kind::Literal;
    return a.action == Action::Equals && are_literals && a.recipe.value != b.recipe.value;
}

DecisionTree& branch_for(std::vector<DecisionTree>& branches, const Step& step) {
    // Sharing a loop would let a later rule's first choice go before an earlier rule's second.
    if (!step.loops() && step.action != Action::Replace) {
        for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
            if (branch->step == step) return *branch;
            if (!excludes(branch->step, step)) break;
        }
    }
    return branches.emplace_back(DecisionTree{step, "", {}});
}

}  // namespace

std::vector<DecisionTree> merge_plans(std::span<const Plan> plans) {
    std::vector<DecisionTree> roots;
    for (const Plan& plan : plans) {
        std::vector<DecisionTree>* branches = &roots;
        for (const Step& step : plan.steps) {
            DecisionTree& branch = branch_for(*branches, step);
            branch.rule = plan.rule;
            branches = &branch.branches;
        }
    }
    return roots;
}

}  // namespace pleat
