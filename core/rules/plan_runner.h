// Interprets the steps of a plan that any IR can answer, as generated matchers run them.
#pragma once

#include <algorithm>

#include "core/rules/plan.h"

namespace pleat {

// `Ir` derives from this, and adds what depends on the IR: its own steps, `IsOperator`, `Replace`,
// the leaves of a condition in `answers`, and `computed`. `Contents` is one register.
template <typename Ir, typename Match, typename Contents>
class PlanRunner {
public:
    using Node = decltype(Contents::term);

    explicit PlanRunner(Match& match) : match_(match) {}

    // Whether the rule fired.
    bool run(const Plan& plan, const Node& subject) {
        registers_.resize(plan.registers);
        at(TermRegister::Subject) = subject;
        return passes_all(plan.steps);
    }

protected:
    Contents& contents(auto number) { return registers_[static_cast<size_t>(number)]; }
    Node& at(TermRegister number) { return contents(number).term; }
    Scalar& at(ConstantRegister number) { return contents(number).constant; }

    bool passes(const step::IsType& is) { return match_.type(at(is.term)) == is.type; }
    bool passes(const step::BindRuleType& bind) {
        return bind.types.has(rule_type_ = match_.type(at(bind.term)));
    }
    bool passes(const step::HasRuleType& has) { return match_.type(at(has.term)) == rule_type_; }
    bool passes(const step::Operand& get) {
        at(get.operand) = match_.operand(at(get.term), get.position);
        return true;
    }
    bool chooses(const step::EitherWay& pair, const auto& next) {
        for (const size_t i : {0, 1}) {
            at(pair.first) = match_.operand(at(pair.term), i);
            at(pair.second) = match_.operand(at(pair.term), 1 - i);
            if (next()) return true;
        }
        return false;
    }
    bool passes(const step::Same& same) { return at(same.term) == at(same.earlier); }
    bool passes(const step::IsConstant& is) {
        if (!match_.is_constant(at(is.term))) return false;
        at(is.value) = match_.value(at(is.term));
        return true;
    }
    bool passes(const step::Equals& equals) {
        return match_.holds(at(equals.constant) == scalar(equals.value));
    }
    bool passes(const step::Compute& compute) {
        at(compute.constant) = scalar(compute.value);
        return match_.holds(true);
    }
    bool passes(const step::Guard& guard) { return match_.holds(condition(guard.condition)); }

    Elem elem_of(const Recipe& recipe) const {
        return recipe.elem == Elem::None ? rule_type_ : recipe.elem;
    }

    bool condition(const Recipe& recipe) {
        const std::vector<Recipe>& operands = recipe.operands;
        switch (recipe.op()) {
        case Op::And: return condition(operands.front()) && condition(operands.back());
        case Op::Or: return condition(operands.front()) || condition(operands.back());
        case Op::Not: return !condition(operands.front());
        default: return ir().answers(recipe);
        }
    }

    Scalar scalar(const Recipe& recipe) {
        if (const auto* source = std::get_if<ConstantRegister>(&recipe.head)) return at(*source);
        if (const auto* literal = std::get_if<Recipe::Literal>(&recipe.head))
            return {elem_of(recipe), literal->bits};
        std::vector<Scalar> operands(recipe.operands.size());
        std::ranges::transform(recipe.operands, operands.begin(),
                               [&](const Recipe& each) { return scalar(each); });
        return ir().computed(recipe, operands);
    }

    Match& match_;

private:
    Ir& ir() { return static_cast<Ir&>(*this); }

    bool passes_all(std::span<const Step> steps) {
        const auto next = [&] { return passes_all(steps.subspan(1)); };
        const auto take = [&]<typename Kind>(const Kind& each) {
            if constexpr (step::Choice<Kind>) {
                return ir().chooses(each, next);
            } else {
                return ir().passes(each) && next();
            }
        };
        return steps.empty() || std::visit(take, steps.front());
    }

    std::vector<Contents> registers_;
    Elem rule_type_ = Elem::None;
};

}  // namespace pleat
