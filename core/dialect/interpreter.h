// Runs a dialect's plans with no generated matchers.
#pragma once

#include "core/dialect/match.h"
#include "core/dialect/plan.h"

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
        Run run{Match(ir)};
        const Seen subject = run.match.start(node);
        const auto plans = by_root_.find(subject.op);
        if (plans == by_root_.end()) return std::nullopt;
        for (const Plan& plan : plans->second) {
            run.registers.resize(plan.registers);
            run.at(TermRegister::Subject) = subject;
            if (run.passes_all(plan.steps)) return run.match.result();
        }
        return std::nullopt;
    }

private:
    using Match = DialectMatch<Names>;
    using Seen = typename Match::Seen;
    using Draft = typename Match::Draft;

    struct Run {
        Match match;
        std::vector<std::pair<Seen, Scalar>> registers = {};
        Elem rule_type = Elem::None;

        Seen& at(TermRegister number) { return registers[static_cast<size_t>(number)].first; }
        Scalar& at(ConstantRegister number) {
            return registers[static_cast<size_t>(number)].second;
        }

        bool passes_all(std::span<const Step> steps) {
            for (size_t i = 0; i < steps.size(); i++) {
                if (const auto* pair = std::get_if<step::EitherWay>(&steps[i]))
                    return chooses(*pair, steps.subspan(i + 1));
                if (!std::visit([this](const auto& each) { return this->passes(each); }, steps[i]))
                    return false;
            }
            return true;
        }

        bool chooses(const step::EitherWay& pair, std::span<const Step> rest) {
            for (const size_t i : {0, 1}) {
                at(pair.first) = match.operand(at(pair.term), i);
                at(pair.second) = match.operand(at(pair.term), 1 - i);
                if (passes_all(rest)) return true;
            }
            return false;
        }

        // A dialect has no lists, arrays or statements.
        static bool passes(const auto& /*step*/) { return false; }
        bool passes(const step::IsOperator& is) { return match.is(at(is.term), is.id.number); }
        bool passes(const step::HasFlags& has) { return match.has_flags(at(has.term), has.flags); }
        bool passes(const step::IsType& is) { return match.type(at(is.term)) == is.type; }
        bool passes(const step::BindRuleType& bind) {
            return bind.types.has(rule_type = match.type(at(bind.term)));
        }
        bool passes(const step::HasRuleType& has) { return match.type(at(has.term)) == rule_type; }
        bool passes(const step::Operand& get) {
            at(get.operand) = match.operand(at(get.term), get.position);
            return true;
        }
        bool passes(const step::Same& same) { return at(same.term) == at(same.earlier); }
        bool passes(const step::IsConstant& is) {
            if (!match.is_constant(at(is.term))) return false;
            at(is.value) = match.value(at(is.term));
            return true;
        }
        bool passes(const step::Equals& equals) {
            return match.holds(at(equals.constant) == scalar(equals.value));
        }
        bool passes(const step::Guard& guard) { return match.holds(condition(guard.condition)); }
        bool passes(const step::Replace& replace) {
            return match.replace(replace.rule, draft(replace.replacement));
        }

        Elem type_of(const Recipe& recipe) const {
            return recipe.elem == Elem::None ? rule_type : recipe.elem;
        }

        Scalar scalar(const Recipe& recipe) {
            if (const auto* source = std::get_if<ConstantRegister>(&recipe.head))
                return at(*source);
            if (const auto* literal = std::get_if<Recipe::Literal>(&recipe.head))
                return {type_of(recipe), literal->bits};
            std::vector<Scalar> operands(recipe.operands.size());
            for (size_t i = 0; i < operands.size(); i++) operands[i] = scalar(recipe.operands[i]);
            return match.compute(recipe.op(), type_of(recipe), operands);
        }

        bool condition(const Recipe& recipe) {
            const std::vector<Recipe>& operands = recipe.operands;
            if (recipe.is_constant) return scalar(recipe).bits != 0;
            if (recipe.op() == Op::And)
                return condition(operands.front()) && condition(operands.back());
            if (recipe.op() == Op::Or)
                return condition(operands.front()) || condition(operands.back());
            std::vector<typename Match::Argument> arguments;
            arguments.reserve(operands.size());
            for (const Recipe& each : operands) {
                if (each.is_constant) {
                    arguments.emplace_back(scalar(each));
                } else {
                    arguments.emplace_back(at(std::get<TermRegister>(each.head)));
                }
            }
            return match.guard(std::get<OperatorId>(recipe.head).number, arguments);
        }

        Draft draft(const Recipe& recipe) {
            if (recipe.is_constant) return match.constant(scalar(recipe));
            if (const auto* source = std::get_if<TermRegister>(&recipe.head))
                return match.keep(at(*source));
            std::vector<Draft> operands(recipe.operands.size());
            for (size_t i = 0; i < operands.size(); i++) operands[i] = draft(recipe.operands[i]);
            const auto& id = std::get<OperatorId>(recipe.head);
            switch (id.op) {
            case dialect_op::repeat: return match.repeat(operands.front());
            case dialect_op::reuse: return match.reuse(operands.front(), operands.back());
            case dialect_op::trim: return match.trim(operands.front(), operands.back());
            case dialect_op::construct:
                return match.construct(id.number, type_of(recipe), operands);
            default: return match.build(id.number, id.flags, type_of(recipe), operands);
            }
        }
    };

    std::map<typename Adapter::Op, std::vector<Plan>> by_root_;
};

}  // namespace pleat
