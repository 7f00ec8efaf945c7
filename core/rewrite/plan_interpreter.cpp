#include "core/rewrite/plan_interpreter.h"

#include <algorithm>

#include "core/rules/plan.h"

namespace pleat {
namespace {

class PlanInterpreter {
public:
    PlanInterpreter(const Plan& plan, Match& match, Term subject)
        : plan_(plan), match_(match), registers_(plan.registers) {
        registers_[0].term = subject;
    }

    bool run(size_t from) {
        for (size_t at = from;; at++) {
            const Step& step = plan_.steps[at];
            if (step.loops()) return loop(step, at + 1);
            if (!passes(step)) return false;
            if (step.action == Action::Replace) return true;
        }
    }

private:
    struct Register {
        Term term;
        Scalar constant;
        OperandList list;
    };

    Term& t(int number) { return registers_[number].term; }
    Scalar& k(int number) { return registers_[number].constant; }
    OperandList& l(int number) { return registers_[number].list; }
    Elem elem_of(const Recipe& recipe) const {
        return recipe.elem == Elem::None ? rule_type_ : recipe.elem;
    }

    bool loop(const Step& step, size_t next) {
        if (step.action == Action::EitherWay || step.action == Action::Adjacent) {
            const Terms all = t(step.in).operands();
            const bool swaps = step.action == Action::EitherWay;
            for (int i = 0; i < (swaps ? 2 : std::ssize(all) - step.number + 1); i++) {
                for (int j = 0; j < (swaps ? 2 : step.number); j++)
                    t(step.out + j) = all[(i + j) % all.size()];
                if (!swaps) l(step.rest) = OperandList::around(t(step.in), i, step.number);
                if (run(next)) return true;
            }
            return false;
        }
        const OperandList list = l(step.in);
        for (int i = list.first(); OperandList::is_position(i); i = list.after(i)) {
            t(step.out) = list[i];
            l(step.rest) = list.without(i);
            if (step.action == Action::PickSummand) {
                if (list[i].is(Op::Const)) continue;
                t(step.out) = atom_in(list[i]);
                k(step.number) = coefficient_in(list[i]);
            }
            if (run(next)) return true;
        }
        return false;
    }

    bool passes(const Step& step) {
        const Term in = step.in < 0 ? Term() : t(step.in);
        switch (step.action) {
        case Action::IsOp:
            return match_.shape(in) == step.op &&
                   (step.number < 0 || std::cmp_equal(in.arity(), step.number)) &&
                   (step.op != Op::Declared || in.name() == step.recipe.name);
        case Action::IsType:
            if (step.number == 1) rule_type_ = in.elem();
            return step.types.has(in.elem());
        case Action::HasRuleType: return in.elem() == rule_type_;
        case Action::HasRank: return in.type().rank == step.number;
        case Action::Mentions: return mentions(step.op, in, static_cast<Op>(step.number), step.out);
        case Action::Covers: return covers(in, t(step.number));
        case Action::Operand: t(step.out) = in[step.number]; return true;
        case Action::Same: return in == t(step.number);
        case Action::Constant: k(step.out) = in.value(); return in.is(Op::Const);
        case Action::Equals: return match_.holds(k(step.in) == scalar(step.recipe));
        case Action::Open:
            return (l(step.out) = OperandList(step.op, in)).has_at_least(step.number);
        case Action::TakeConstant: return (l(step.rest) = l(step.in)).take_constant(k(step.out));
        case Action::Take:
            return (l(step.rest) = l(step.in)).take(t(step.number), scalar(step.recipe));
        case Action::Rest: return static_cast<bool>(t(step.out) = match_.rest(l(step.in)));
        case Action::Exhausted: return l(step.in).is_empty();
        case Action::Guard: return match_.holds(condition(step.recipe));
        default:
            return match_.replace(plan_.rule, term(step.recipe),
                                  step.in < 0 ? nullptr : &l(step.in));
        }
    }

    bool condition(const Recipe& recipe) {
        const std::vector<Recipe>& operands = recipe.operands;
        switch (recipe.op) {
        case Op::And: return condition(operands[0]) && condition(operands[1]);
        case Op::Or: return condition(operands[0]) || condition(operands[1]);
        case Op::Not: return !condition(operands[0]);
        case Op::Known:
            if (!operands[0].is_open_comparison()) return match_.known(term(operands[0]));
            return match_.known(operands[0].op, term(operands[0].operands[0]),
                                term(operands[0].operands[1]));
        case Op::Proved: return match_.proved(term(operands[0]));
        case Op::Guard: return match_.guard(recipe.name, terms(operands));
        case Op::Uses: return Match::uses(term(operands[0]), term(operands[1]));
        case Op::Pure: return Match::pure(term(operands[0]));
        default: return scalar(recipe).bits != 0;
        }
    }

    Scalar scalar(const Recipe& recipe) {
        if (recipe.kind == Recipe::Kind::Register) return k(static_cast<int>(recipe.value));
        if (recipe.kind == Recipe::Kind::Literal) return {elem_of(recipe), recipe.value};
        std::vector<Scalar> operands(recipe.operands.size());
        std::ranges::transform(recipe.operands, operands.begin(),
                               [&](const Recipe& each) { return scalar(each); });
        if (recipe.op == Op::Declared)
            return match_.compute(recipe.name, elem_of(recipe), operands);
        return match_.compute(recipe.op, elem_of(recipe), operands);
    }

    Term term(const Recipe& recipe) {
        if (recipe.is_constant) return match_.constant(scalar(recipe), recipe.is_wide);
        if (recipe.kind == Recipe::Kind::Register) return t(static_cast<int>(recipe.value));
        return match_.build(recipe.op, elem_of(recipe), recipe.is_wide, terms(recipe.operands),
                            recipe.name);
    }

    std::vector<Term> terms(const std::vector<Recipe>& recipes) {
        std::vector<Term> all(recipes.size());
        std::ranges::transform(recipes, all.begin(),
                               [&](const Recipe& each) { return term(each); });
        return all;
    }

    const Plan& plan_;
    Match& match_;
    std::vector<Register> registers_;
    Elem rule_type_ = Elem::None;
};

}  // namespace

bool interpret(const Plan& plan, Match& match, Term subject) {
    return PlanInterpreter(plan, match, subject).run(0);
}

}  // namespace pleat
