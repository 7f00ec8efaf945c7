#include "rulegen/emit/decision_tree.h"

namespace pleat {
namespace {

ElemSet types_of(const step::IsType& is) {
    return {is.type};
}
ElemSet types_of(const step::BindRuleType& bind) {
    return bind.types;
}
template <typename Kind>
concept TypeTest = std::same_as<Kind, step::IsType> || std::same_as<Kind, step::BindRuleType>;

// Whether no term passes both steps, so that their order does not matter. In doubt, some term does.
struct Excludes {
    bool operator()(const auto& /*a*/, const auto& /*b*/) const { return false; }
    bool operator()(const step::IsOperator& a, const step::IsOperator& b) const {
        return a.term == b.term && a.id != b.id;
    }
    bool operator()(const step::IsOperator& a, const step::IsConstant& b) const {
        return a.term == b.term;
    }
    bool operator()(const step::IsConstant& a, const step::IsOperator& b) const {
        return a.term == b.term;
    }
    template <TypeTest A, TypeTest B>
    bool operator()(const A& a, const B& b) const {
        return a.term == b.term && (types_of(a) & types_of(b)) == ElemSet();
    }
    bool operator()(const step::Equals& a, const step::Equals& b) const {
        return a.constant == b.constant && std::holds_alternative<Recipe::Literal>(a.value.head) &&
               std::holds_alternative<Recipe::Literal>(b.value.head) &&
               a.value.head != b.value.head;
    }
};

// Sharing a choice would let a later rule's first alternative go before an earlier rule's second.
bool can_be_shared(const Step& step) {
    return std::visit([]<typename Kind>(const Kind&) { return !step::Choice<Kind>; }, step);
}

DecisionTree& branch_for(std::vector<DecisionTree>& branches, const Step& step) {
    if (can_be_shared(step)) {
        for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
            if (branch->step == step) return *branch;
            if (!std::visit(Excludes(), branch->step, step)) break;
        }
    }
    return branches.emplace_back(DecisionTree{step, {}});
}

}  // namespace

std::vector<DecisionTree> merge_plans(std::span<const Plan> plans) {
    std::vector<DecisionTree> roots;
    for (const Plan& plan : plans) {
        std::vector<DecisionTree>* branches = &roots;
        for (const Step& step : plan.steps) branches = &branch_for(*branches, step).branches;
    }
    return roots;
}

std::string trees_text(const std::vector<DecisionTree>& trees,
                       const std::function<std::string(const Step&)>& text, size_t depth) {
    std::string out;
    for (const DecisionTree& tree : trees) {
        out.append(depth, ' ').append(text(tree.step)).append("\n");
        out += trees_text(tree.branches, text, depth + 1);
        out.append(depth, ' ').append("}\n");
    }
    return out;
}

}  // namespace pleat
