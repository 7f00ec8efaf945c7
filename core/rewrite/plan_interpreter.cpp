#include "core/rewrite/plan_interpreter.h"

#include <algorithm>

#include "core/rules/plan_runner.h"

namespace pleat {
namespace {

struct Contents {
    Term term;
    Scalar constant;
    OperandList list;
    Cursor cursor;
};

class PlanInterpreter : public PlanRunner<PlanInterpreter, Match, Contents> {
public:
    using PlanRunner::PlanRunner;

private:
    friend PlanRunner;
    using PlanRunner::at, PlanRunner::chooses, PlanRunner::passes;

    Cursor& at(CursorRegister number) { return contents(number).cursor; }
    OperandList& at(ListRegister number) { return contents(number).list; }

    bool passes(const step::IsOperator& is) {
        return match_.is(at(is.term), is.id.op) &&
               (!is.arity || Match::arity(at(is.term)) == *is.arity) &&
               (is.id.name.empty() || Match::is_named(at(is.term), is.id.name));
    }
    static bool passes(const step::HasFlags& has) { return has.flags == 0; }
    static bool passes(const step::IsStable& /*is*/) { return true; }
    bool passes(const step::Replace& replace) {
        const OperandList* left_over = replace.left_over ? &at(*replace.left_over) : nullptr;
        if (!match_.replace(replace.rule, term(replace.replacement), left_over)) return false;
        if (!match_.is_watched()) return true;
        for (const auto& binding : replace.bindings)
            std::visit([&](auto from) { match_.report(binding.first, at(from)); }, binding.second);
        return true;
    }

    bool passes(const step::HasAtoms& has) {
        return mentions(has.list, at(has.term), has.atom, has.count);
    }
    bool passes(const step::Covers& has) { return covers(at(has.whole), at(has.part)); }
    bool passes(const step::Open& open) {
        return (at(open.list) = OperandList(open.op, at(open.term))).has_at_least(open.least);
    }
    bool chooses(const step::Pick& pick, const auto& next) {
        const OperandList list = at(pick.list);
        for (int i = list.first(); OperandList::is_position(i); i = list.after(i)) {
            at(pick.operand) = list[i];
            at(pick.rest) = list.without(i);
            if (next()) return true;
        }
        return false;
    }
    bool chooses(const step::PickSummand& pick, const auto& next) {
        return chooses(step::Pick{pick.list, pick.atom, pick.rest}, [&] {
            const Term summand = at(pick.atom);
            at(pick.atom) = atom_in(summand);
            at(pick.coefficient) = coefficient_in(summand);
            return !summand.is(Op::Const) && next();
        });
    }
    bool passes(const step::TakeConstant& take) {
        return (at(take.rest) = at(take.list)).take_constant(at(take.constant));
    }
    bool passes(const step::Take& take) {
        return (at(take.rest) = at(take.list)).take(at(take.part), scalar(take.coefficient));
    }
    bool passes(const step::Rest& rest) {
        return static_cast<bool>(at(rest.term) = match_.rest(at(rest.list)));
    }
    bool passes(const step::Exhausted& is) { return at(is.list).is_empty(); }

    bool passes(const step::HasRank& has) { return at(has.term).type().rank == has.rank; }
    bool chooses(const step::Adjacent& run, const auto& next) {
        const Term block = at(run.block);
        const size_t count = run.statements.size();
        for (size_t first = 0; first + count <= block.arity(); first++) {
            for (size_t i = 0; i < count; i++) at(run.statements[i]) = block[first + i];
            at(run.rest) = OperandList::around(block, first, count);
            if (next()) return true;
        }
        return false;
    }

    bool passes(const step::IsScalar& is) { return Match::is_scalar(at(is.term)); }
    bool passes(const step::HasLanes& has) { return match_.has_lanes(at(has.term), has.is_first); }
    bool chooses(const step::PickAttribute& pick, const auto& next) {
        const Term all = at(pick.attributes);
        for (size_t i = 0; i < all.arity(); i++) {
            if (!is_attribute(at(pick.found) = Match::operand(all, i), pick.kind)) continue;
            at(pick.others) = other_attributes(all, i);
            if (next()) return true;
        }
        return false;
    }
    bool passes(const step::Fresh& fresh) {
        const Type type = fresh.type.is_vector()
                              ? match_.constant({fresh.type.elem, 0}, true).type()
                              : fresh.type;
        at(fresh.name) = at(TermRegister::Subject).context().fresh(fresh.hint, type);
        return true;
    }

    bool passes(const step::Begin& begin) {
        at(begin.cursor) = Cursor(at(begin.block));
        return true;
    }
    bool chooses(const step::Skip& skip, const auto& next) {
        Cursor place = at(skip.cursor);
        for (int i = 0; place && (!skip.is_bounded || i <= Cursor::longest_inner_run); i++) {
            at(skip.later) = place;
            if (next()) return true;
            place = place.later(skip.enters_lets);
        }
        return false;
    }
    bool passes(const step::Next& take) {
        at(take.after) = at(take.cursor).after();
        return static_cast<bool>(at(take.statement) = at(take.cursor).statement());
    }
    bool passes(const step::AtEnd& is) { return !at(is.cursor).statement(); }
    bool passes(const step::Between& run) {
        at(run.run) = run.end ? at(run.begin).run_up_to(at(*run.end)) : at(run.begin).rest();
        return true;
    }
    bool passes(const step::IsOutside& is) { return !depends_on_run(at(is.term), at(is.run)); }
    bool passes(const step::WellScoped& is) {
        at(is.closed) = well_scoped(at(TermRegister::Subject), term(is.replacement));
        return match_.holds(static_cast<bool>(at(is.closed)));
    }

    bool answers(const Recipe& recipe) {
        if (recipe.operands.empty()) return scalar(recipe).bits != 0;
        const Recipe& first = recipe.operands.front();
        const Recipe& last = recipe.operands.back();
        switch (recipe.op()) {
        case Op::Known:
            if (!first.is_open_comparison()) return match_.known(term(first));
            return match_.known(first.op(), term(first.operands.front()),
                                term(first.operands.back()));
        case Op::Proved: return match_.proved(term(first));
        case Op::Guard: return match_.guard(recipe.name(), terms(recipe.operands));
        case Op::Uses: return Match::uses(term(first), term(last));
        case Op::Disjoint: return match_.disjoint(term(first), term(last));
        case Op::Pure: return Match::pure(term(first));
        default: return scalar(recipe).bits != 0;
        }
    }

    Scalar computed(const Recipe& recipe, std::span<const Scalar> operands) {
        if (recipe.is_constructed())
            return match_.construct(recipe.name(), elem_of(recipe), operands);
        if (recipe.op() == Op::Declared)
            return match_.compute(recipe.name(), elem_of(recipe), operands);
        return match_.compute(recipe.op(), elem_of(recipe), operands);
    }

    Term term(const Recipe& recipe) {
        if (recipe.is_constant) return match_.constant(scalar(recipe), recipe.is_wide);
        if (const auto* source = std::get_if<TermRegister>(&recipe.head)) return at(*source);
        if (recipe.is_constructed())
            return match_.construct(recipe.name(), elem_of(recipe), terms(recipe.operands));
        return match_.build(recipe.op(), elem_of(recipe), recipe.is_wide, terms(recipe.operands),
                            recipe.name());
    }

    std::vector<Term> terms(const std::vector<Recipe>& recipes) {
        std::vector<Term> all(recipes.size());
        std::ranges::transform(recipes, all.begin(),
                               [&](const Recipe& each) { return term(each); });
        return all;
    }
};

}  // namespace

bool interpret(const Plan& plan, Match& match, Term subject) {
    return PlanInterpreter(match).run(plan, subject);
}

}  // namespace pleat
