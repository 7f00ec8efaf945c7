#include "core/rules/statement_planner.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/elaborate/pattern_variables.h"
#include "core/ir/statement.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr std::string_view earlier_neighbours = "(before)";

bool has_runs(Term pattern) {
    return pattern.is(Op::Block) && std::ranges::any_of(pattern.operands(), is_run);
}

TermSet binders_in(Term side) {
    TermSet all;
    for (const Term each : post_order(side, is_statement))
        all.insert(bound_variables(each).begin(), bound_variables(each).end());
    return all;
}

struct Mention {
    Term variable;
    std::vector<Term> scope;
};

void find_mentions(Term term, std::vector<Term> scope, std::vector<Mention>& found) {
    if (term.is(Op::Var)) return found.push_back({term, std::move(scope)});
    const Terms names = bound_variables(term);
    for (const Term& operand : term.operands().subspan(names.empty() ? 0 : 1)) {
        if (&operand == &term.operands().back())
            scope.insert(scope.end(), names.begin(), names.end());
        find_mentions(operand, scope, found);
    }
}

}  // namespace

std::vector<Term> guards_for_scopes(const RuleInstance& instance) {
    std::vector<Term> guards;
    if (!is_statement(instance.pattern)) return guards;
    std::set<std::pair<Symbol, Symbol>> tested;
    for (const Term each : conjuncts(instance.guard)) {
        if (const auto use = each.is(Op::Not) ? Uses::match(each.operand()) : std::nullopt)
            tested.emplace(use->subject.symbol(), use->variable.symbol());
    }
    const auto forbid = [&](Term subject, Term name) {
        if (tested.emplace(subject.symbol(), name.symbol()).second)
            guards.push_back(negation(Uses{subject, name}.term()));
    };
    std::vector<Term> earlier;
    for (const Term each : post_order(instance.pattern, is_statement)) {
        for (const Term name : bound_variables(each)) {
            for (const Term other : earlier) {
                if (other != name) forbid(name, other);
            }
            earlier.push_back(name);
        }
    }
    std::vector<Mention> before;
    std::vector<Mention> after;
    find_mentions(instance.pattern, {}, before);
    find_mentions(instance.replacement, {}, after);
    for (const Mention& old : before) {
        for (const Mention& moved : after) {
            if (moved.variable.symbol() != old.variable.symbol() ||
                is_constant_name(old.variable.name()))
                continue;
            for (const Term name : old.scope) {
                if (std::ranges::count(moved.scope, name.symbol(), &Term::symbol) == 0)
                    forbid(old.variable, name);
            }
        }
    }
    return guards;
}

RuleInstance with_neighbours_named(RuleInstance instance) {
    if (!has_runs(instance.pattern)) return instance;
    Context& context = instance.pattern.context();
    const Terms items = instance.pattern.operands();
    const Term before =
        is_run(items.front()) ? nothing(context) : context.variable(earlier_neighbours, run_type);
    const Term after =
        is_run(items.back()) ? nothing(context) : context.variable("(after)", run_type);
    for (Term* side : {&instance.pattern, &instance.replacement})
        *side = block({before, *side, after});
    return instance;
}

std::optional<Op> lone_root(Term pattern) {
    if (!has_runs(pattern)) return std::nullopt;
    std::vector<Term> others(pattern.operands().begin(), pattern.operands().end());
    std::erase_if(others, is_run);
    if (others.size() != 1 || others.front().is(Op::Var)) return std::nullopt;
    return others.front().op();
}

bool StatementPlanner::matches_runs(Term pattern, TermRegister term) {
    if (!has_runs(pattern)) return false;
    auto at = new_register<CursorRegister>();
    emit(step::Begin{term, at});
    for (const Term& item : pattern.operands()) {
        if (is_run(item) && &item == &pattern.operands().back()) {
            runs_.push_back({item, at, std::nullopt});
            return true;
        }
        const auto next = new_register<CursorRegister>();
        if (is_run(item)) {
            // What is inside a let gets its own turn as the subject.
            emit(step::Skip{at, next, item.name() != earlier_neighbours,
                            std::exchange(has_searched_, true)});
            runs_.push_back({item, at, next});
        } else {
            const auto statement = new_register<TermRegister>();
            emit(step::Next{at, statement, next});
            match_(item, statement, true);
        }
        at = next;
    }
    emit(step::AtEnd{at});
    return true;
}

bool StatementPlanner::matches_attributes(Term pattern, TermRegister term) {
    if (!pattern.is(Op::List) || !pattern.contains(Op::Attribute)) return false;
    Term others = list(pattern.context(), Terms());
    for (const Term item : pattern.operands()) {
        if (item.is(Op::Var)) {
            others = item;
            continue;
        }
        const auto found = new_register<TermRegister>();
        const auto rest = new_register<TermRegister>();
        emit(step::PickAttribute{std::exchange(term, rest), item.payload(), found, rest});
        for (size_t i = 0; i < item.arity(); i++) {
            const auto argument = new_register<TermRegister>();
            emit(step::Operand{found, i, argument});
            match_(item.operands()[i], argument, true);
        }
    }
    match_(others, term, true);
    return true;
}

// A value that the rule only hands from let to let may be a vector, though its pattern is none.
bool StatementPlanner::takes_any_lanes(Term statement) const {
    const Term value =
        statement.is(Op::Let) ? Let::of(statement).value : Check::of(statement).condition;
    if (!value.is(Op::Var) && !value.is(Op::Const)) return false;
    const TermSet own_binders = binders_in(instance_.pattern);
    const auto is_handed_on = [&](Term parent) {
        const bool has_it = std::ranges::any_of(parent.operands(), [&](Term each) {
            return each.is(Op::Var) &&
                   (each == value || std::ranges::count(bound_variables(statement), each) > 0);
        });
        if (!has_it) return true;
        if (!parent.is(Op::Let) && !parent.is(Op::Substitute)) return false;
        const Let named = Let::of(parent);
        return own_binders.contains(named.variable) && named.value.is(Op::Var);
    };
    return std::ranges::all_of(post_order(instance_.replacement), is_handed_on);
}

void StatementPlanner::require_lanes(Term pattern, const std::vector<TermRegister>& operands) {
    size_t position = 0;
    switch (pattern.op()) {
    case Op::Load:
    case Op::Store: position = position_of(Op::Load, "position"); break;
    case Op::Provide: position = position_of(Op::Provide, "value"); break;
    case Op::Let: position = position_of(Op::Let, "value"); [[fallthrough]];
    case Op::Check:
        if (!takes_any_lanes(pattern)) break;
        [[fallthrough]];
    default: return;
    }
    if (!pattern.operands()[position].type().is_vector())
        return emit(step::IsScalar{operands[position]});
    if (is_statement(instance_.pattern))
        emit(step::HasLanes{operands[position], !std::exchange(has_lanes_, true)});
}

void StatementPlanner::bind_runs() {
    for (const auto& [variable, begin, end] : runs_) {
        const auto run = new_register<TermRegister>();
        emit(step::Between{begin, end, run});
        match_(variable, run, true);
    }
    // To the prover, the value of a let in a run is memory that the run wrote.
    for (const Term guard : conjuncts(instance_.guard)) {
        if (!guard.is(Op::Pure) || is_constant_name(guard.operand().name())) continue;
        for (const auto& [variable, begin, end] : runs_) {
            if (end && variable.symbol() != guard.operand().symbol())
                emit(
                    step::IsOutside{matched_.term_of(guard.operand()), matched_.term_of(variable)});
        }
    }
}

Recipe StatementPlanner::replacement() {
    for (const Term each : post_order(instance_.replacement, is_statement)) {
        for (const Term name : bound_variables(each)) {
            if (matched_.binds(name)) continue;
            const auto fresh = new_register<TermRegister>();
            emit(step::Fresh{std::string(name.name()), name.type(), fresh});
            matched_.variables[name.symbol()] = fresh;
        }
    }
    Recipe built = matched_.recipe(instance_.replacement);
    if (runs_.empty()) return built;
    const auto result = new_register<TermRegister>();
    emit(step::WellScoped{std::move(built), result});
    return {.head = result, .is_constant = false};
}

}  // namespace pleat
