// Runs a dialect's plans with no generated matchers.
#pragma once

#include "core/dialect/match.h"
#include "core/dialect/plan.h"
#include "core/rules/plan_runner.h"

namespace pleat {

template <typename Names>
class InterpretedRules {
public:
    using Adapter = typename Names::Adapter;
    using Node = typename Adapter::Node;

    // Later additions have lower priority. The dialect is the one that `Names` was made from.
    void add(const DialectRule& rule) {
        for (Plan& plan : plans_for(rule))
            by_root_[Names::operators.at(root_of(plan)).op].push_back(std::move(plan));
    }

    std::optional<Rewritten<Node>> operator()(Adapter& ir, Node node) const {
        const auto plans = by_root_.find(ir.op(node));
        if (plans == by_root_.end()) return std::nullopt;
        Match match(ir);
        const auto subject = match.start(node, plans->first);
        Runner runner(match);
        for (const Plan& plan : plans->second) {
            if (runner.run(plan, subject)) return match.result();
        }
        return std::nullopt;
    }

private:
    using Match = DialectMatch<Names>;
    using Draft = typename Match::Draft;

    struct Contents {
        typename Match::Seen term;
        Scalar constant;
    };

    class Runner : public PlanRunner<Runner, Match, Contents> {
        using Base = PlanRunner<Runner, Match, Contents>;
        friend Base;
        using Base::at, Base::chooses, Base::elem_of, Base::match_, Base::passes, Base::scalar;

    public:
        using Base::Base;

    private:
        // A dialect has no lists, arrays or statements.
        static bool passes(const auto& /*step*/) { return false; }
        static bool chooses(const auto& /*step*/, const auto& /*next*/) { return false; }

        bool passes(const step::IsOperator& is) { return match_.is(at(is.term), is.id.number); }
        bool passes(const step::HasFlags& has) { return match_.has_flags(at(has.term), has.flags); }
        bool passes(const step::IsStable& is) { return match_.is_stable(at(is.term)); }
        bool passes(const step::Replace& replace) {
            return match_.replace(replace.rule, draft(replace.replacement));
        }

        Scalar computed(const Recipe& recipe, std::span<const Scalar> operands) {
            return match_.compute(recipe.op(), elem_of(recipe), operands);
        }

        bool answers(const Recipe& recipe) {
            if (recipe.is_constant) return scalar(recipe).bits != 0;
            std::vector<typename Match::Argument> arguments;
            arguments.reserve(recipe.operands.size());
            for (const Recipe& each : recipe.operands) {
                if (each.is_constant) {
                    arguments.emplace_back(scalar(each));
                } else {
                    arguments.emplace_back(at(std::get<TermRegister>(each.head)));
                }
            }
            return match_.guard(std::get<OperatorId>(recipe.head).number, arguments);
        }

        Draft draft(const Recipe& recipe) {
            if (recipe.is_constant) return match_.constant(scalar(recipe));
            if (const auto* source = std::get_if<TermRegister>(&recipe.head))
                return match_.keep(at(*source));
            std::vector<Draft> operands(recipe.operands.size());
            for (size_t i = 0; i < operands.size(); i++) operands[i] = draft(recipe.operands[i]);
            if (const auto* id = std::get_if<OperatorId>(&recipe.head)) {
                if (id->is_constructor)
                    return match_.construct(id->number, elem_of(recipe), operands);
                return match_.build(id->number, id->flags, elem_of(recipe), operands);
            }
            switch (std::get<Recipe::Reuse>(recipe.head)) {
            case Recipe::Reuse::Repeated: return match_.repeat(operands.front());
            case Recipe::Reuse::Trimmed: return match_.trim(operands.front(), operands.back());
            default: return match_.reuse(operands.front(), operands.back());
            }
        }
    };

    std::map<typename Adapter::Op, std::vector<Plan>> by_root_;
};

}  // namespace pleat
