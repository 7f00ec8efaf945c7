#include "core/rules/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "core/elaborate/array_rule.h"
#include "core/ir/arrays.h"
#include "core/rules/computed_constant.h"
#include "core/rules/pattern.h"
#include "core/rules/statement_planner.h"
#include "core/syntax/print.h"
#include "core/term/build.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// A rule that only moves rows, and is proved for rows of any length, holds for rows of any shape.
bool holds_at_any_rank(const Rule& rule, const RuleInstance& instance) {
    const auto head = [](Term each) { return std::tuple(each.op(), each.elem(), each.payload()); };
    const auto has_other_rows = [&](const RuleInstance& other) {
        return rank_of(other.pattern) != rank_of(instance.pattern) &&
               std::ranges::equal(post_order(other.pattern), post_order(instance.pattern), {}, head,
                                  head);
    };
    return only_moves_rows(instance.pattern) && only_moves_rows(instance.replacement) &&
           std::ranges::any_of(rule.instances, has_other_rows);
}

// Orders the steps so that whatever needs no search comes first, and bare variables, which fit
// anything, come last.
class Planner {
public:
    Planner(const Rule& rule, const RuleInstance& instance, Collect collect)
        : rule_(rule),
          instance_(with_neighbours_named(instance)),
          collect_(collect),
          pattern_(canonical_pattern(instance_.pattern, collect)) {}

    std::vector<Symbol> atom_variables;

    Plan plan() {
        if (pattern_.is(Op::Var) || is_constant_pattern(pattern_)) {
            fail(
                "its pattern is a lone variable or constant, once constants are folded and "
                "operands collected");
        }
        if (instance_.replacement.contains(Op::Check)) require_message_to_keep();
        matched_.has_vectors = pattern_.type().is_vector() || is_statement(pattern_);
        plan_ = {shape_of(pattern_)};
        for (const Term each : conjuncts(instance_.guard)) guards_.push_back(each);
        std::ranges::copy(guards_for_scopes(instance_), std::back_inserter(guards_));
        require_plain_functions();
        match(pattern_, TermRegister::Subject, false);
        while (!searches_.empty() || !open_lists_.empty()) {
            searches_.empty() ? close_a_list() : search();
        }
        while (!equalities_.empty()) find_computed_constant();
        statements_.bind_runs();
        for (const Term guard : guards_) emit(step::Guard{matched_.recipe(guard)});
        step::Replace replace{rule_.name, statements_.replacement(), left_over_, {}};
        for (const auto& [variable, source] : matched_.variables)
            replace.bindings.emplace(pattern_.context().text(variable), source);
        for (const auto& [name, term] : instance_.named) {
            if (matched_.named.contains(term))
                replace.bindings.emplace(name, matched_.named.at(term));
        }
        emit(std::move(replace));
        return plan_;
    }

private:
    struct Search {
        Term pattern;
        TermRegister term;
    };
    // A constant that must equal something not yet known.
    struct Equality {
        Term pattern;
        ConstantRegister constant;
    };
    // A list whose other operands are matched, with the variables that are still to be.
    struct OpenList {
        ListRegister list;
        Op op;
        bool is_root;
        std::vector<PatternSummand> variables;
    };

    [[noreturn]] void fail(std::string_view reason, const std::string& hint = "") const {
        throw Error(rule_.where, fmt::format("rule '{}' can never fire: {}", rule_.name, reason),
                    hint);
    }

    // The values that a message shows could not follow it out of a binder's scope.
    void require_message_to_keep() const {
        const auto is_binder = [](Term each) { return binds(each.op()); };
        if (find_all(pattern_, Op::Check).size() != 1 ||
            std::ranges::any_of(post_order(pattern_), is_binder))
            fail(
                "a replacement cannot make a check, unless its pattern has just one and no binder");
    }

    // The prover takes a function for one that cannot fail, so it may hold nothing but arithmetic.
    void require_plain_functions() {
        for (const Term each : post_order(pattern_)) {
            if (!takes_function(each.op())) continue;
            for (const Term variable : find_all(each.operands().front(), Op::Var)) {
                if (!variable.type().is_array() && !is_constant_pattern(variable))
                    guards_.push_back(each.context().make(Op::Pure, Elem::Bool, {variable}));
            }
        }
    }

    template <typename Kind>
    Kind new_register() {
        return static_cast<Kind>(plan_.registers++);
    }
    std::vector<TermRegister> registers_for(Terms operands) {
        std::vector<TermRegister> registers(operands.size());
        for (TermRegister& each : registers) each = new_register<TermRegister>();
        return registers;
    }
    void emit(Step step) { plan_.steps.push_back(std::move(step)); }

    // A test of constants runs as soon as they are bound. The other guards are dearer, and wait.
    void emit_ready_tests() {
        std::erase_if(equalities_, [&](const Equality& each) {
            const bool is_ready = matched_.binds(each.pattern);
            if (is_ready) emit(step::Equals{each.constant, matched_.recipe(each.pattern)});
            return is_ready;
        });
        std::erase_if(guards_, [&](Term guard) {
            const bool is_ready = is_constant_pattern(guard) && matched_.binds(guard);
            if (is_ready) emit(step::Guard{matched_.recipe(guard)});
            return is_ready;
        });
    }

    void match_constant(Term pattern, ConstantRegister constant) {
        pattern = without_lanes(pattern);
        if (pattern.is(Op::Var) && !matched_.binds(pattern)) {
            matched_.variables[pattern.symbol()] = constant;
        } else {
            equalities_.push_back({pattern, constant});
        }
        emit_ready_tests();
    }

    void find_computed_constant() {
        for (const auto& [computation, result] : equalities_) {
            std::optional<SolvedConstant> solved =
                solve_for_constant(computation, result, matched_);
            if (!solved) continue;
            const auto constant = new_register<ConstantRegister>();
            emit(step::Compute{std::move(solved->value), constant});
            matched_.variables[solved->constant] = constant;
            return emit_ready_tests();
        }
        const Term computation = equalities_.front().pattern;
        const std::vector<Term> constants = find_all(computation, Op::Var);
        const Term lost =
            *std::ranges::find_if(constants, [&](Term each) { return !matched_.binds(each); });
        fail(fmt::format("matching cannot find {} from the value of {}", lost.name(),
                         expression_text(computation)),
             "match that value with one constant, and say in the guard what it must be");
    }

    void match_type(Term pattern, TermRegister term) {
        if (!scalars.has(pattern.elem()) ||
            (pattern.type().is_array() && !instance_.is_about_arrays()))
            return;
        if (tests_ranks_) emit(step::HasRank{term, pattern.type().rank});
        if (pattern.elem() != instance_.type) return emit(step::IsType{term, pattern.elem()});
        if (matched_.rule_type != Elem::None) return emit(step::HasRuleType{term});
        matched_.rule_type = instance_.type;
        emit(step::BindRuleType{term, {}});
    }

    Op shape_of(Term pattern) const {
        return is_sum_pattern(pattern, collect_) ? Op::Add : pattern.op();
    }
    bool is_list(Term pattern) const {
        return is_sum_pattern(pattern, collect_) ||
               (collect_ == Collect::Yes && associates(pattern.op(), pattern.elem()));
    }

    void match(Term pattern, TermRegister term, bool has_type) {
        if (!has_type) match_type(pattern, term);
        if (is_constant_pattern(pattern)) {
            const auto constant = new_register<ConstantRegister>();
            emit(step::IsConstant{term, constant});
            return match_constant(pattern, constant);
        }
        if (pattern.is(Op::Var)) {
            if (!matched_.variables.try_emplace(pattern.symbol(), term).second)
                emit(step::Same{term, matched_.term_of(pattern)});
            return;
        }
        const bool is_root = term == TermRegister::Subject;
        if (pattern.is(Op::Check)) matched_.check = term;
        if (is_known_by_name(pattern, term)) return;
        if (statements_.matches_runs(pattern, term) ||
            statements_.matches_attributes(pattern, term))
            return;
        const bool is_run = pattern.is(Op::Block) && is_root && pattern.arity() > 0;
        const bool is_counted = pattern.is(Op::Block) || pattern.is(Op::List) ||
                                pattern.is(Op::Read) || is_array_op(pattern.op());
        // A ruleset has already chosen its plans by the operator at the root.
        if (!is_sum_pattern(pattern, collect_) && !is_run &&
            (!is_root || is_counted || pattern.is(Op::Declared))) {
            emit(step::IsOperator{term, OperatorId::of(pattern),
                                  is_counted ? std::optional(pattern.arity()) : std::nullopt});
        }
        if (is_list(pattern)) require_atoms(pattern, term);
        if (is_list(pattern) || is_run || commutes(pattern.op()))
            return searches_.push_back({pattern, term});
        const std::vector<TermRegister> operands = registers_for(pattern.operands());
        for (size_t i = 0; i < operands.size(); i++) emit(step::Operand{term, i, operands[i]});
        statements_.require_lanes(pattern, operands);
        // A list has no type of its own. Those of coordinates have items of one.
        match_operands(pattern, operands, has_type && pattern.is(Op::List));
    }

    // A term that `@` names is taken apart once. Where sums or lists run together no one term may
    // stand for the name, and it is then built again from its variables.
    bool is_known_by_name(Term pattern, TermRegister term) {
        if (term == TermRegister::Subject && (is_list(pattern) || pattern.is(Op::Block)))
            return false;
        bool is_known = false;
        for (const auto& [name, written] : instance_.named) {
            if (canonical_pattern(written, collect_) != pattern) continue;
            const TermRegister first = matched_.named.try_emplace(written, term).first->second;
            if (first != term && !std::exchange(is_known, true)) emit(step::Same{term, first});
        }
        return is_known;
    }

    void match_operands(Term pattern, const std::vector<TermRegister>& operands, bool have_types) {
        const Typing typing = info(pattern.op()).typing;
        const bool is_vector = pattern.is(Op::Ramp) || pattern.is(Op::Broadcast);
        for (size_t i = 0; i < operands.size(); i++) {
            const bool is_place =
                (pattern.is(Op::Read) && i > 0) ||
                (pattern.is(Op::Provide) && i == position_of(Op::Provide, "coordinates"));
            const bool has_type = have_types || is_place || typing == Typing::Same ||
                                  (typing == Typing::Compare && i > 0) || pattern.is(Op::Select) ||
                                  is_vector || pattern.is(Op::For) || pattern.is(Op::If);
            match(pattern[i], operands[i], has_type);
        }
    }

    // A list is searched only if it has enough atoms with each operator that the pattern names.
    void require_atoms(Term pattern, TermRegister term) {
        std::vector<Op> atoms;
        for (const auto& [atom, coefficient] : items_of(pattern)) {
            if (atom && !atom.is(Op::Var) && !is_sum_pattern(atom, collect_))
                atoms.push_back(atom.op());
        }
        for (const Op atom : atoms) {
            emit(step::HasAtoms{term, shape_of(pattern), atom,
                                static_cast<int>(std::ranges::count(atoms, atom))});
        }
    }

    std::vector<PatternSummand> items_of(Term list) const {
        if (is_sum_pattern(list, collect_)) return pattern_summands(list);
        std::vector<PatternSummand> items;
        for (const Term each : list.operands())
            items.push_back(is_constant_pattern(each) ? PatternSummand{{}, each}
                                                      : PatternSummand{each, {}});
        return items;
    }

    void search() {
        const auto [pattern, term] = searches_.front();
        searches_.pop_front();
        if (is_list(pattern)) return open_list(pattern, term);
        const std::vector<TermRegister> operands = registers_for(pattern.operands());
        if (pattern.is(Op::Block)) {
            left_over_ = new_register<ListRegister>();
            emit(step::Adjacent{term, operands, *left_over_});
        } else {
            emit(step::EitherWay{term, operands.front(), operands.back()});
        }
        match_operands(pattern, operands, false);
    }

    // A list that must hold a term already found cannot, unless it has that term's variables.
    void require_bound_parts(Term pattern, TermRegister term) {
        for (const Term variable : find_all(pattern, Op::Var)) {
            if (!is_constant_pattern(variable) && matched_.binds(variable))
                emit(step::Covers{term, matched_.term_of(variable)});
        }
    }

    void open_list(Term pattern, TermRegister term) {
        require_bound_parts(pattern, term);
        OpenList open{
            new_register<ListRegister>(), shape_of(pattern), term == TermRegister::Subject, {}};
        const std::vector<PatternSummand> items = items_of(pattern);
        const auto is_variable = [](const PatternSummand& each) {
            return each.atom && each.atom.is(Op::Var) &&
                   (!each.coefficient || each.coefficient.is(Op::Const));
        };
        const size_t needed =
            items.size() - (open.op == Op::Add ? std::ranges::count_if(items, is_variable) : 0);
        emit(step::Open{term, open.op, needed, open.list});
        if (!items.back().atom) {
            const auto constant = new_register<ConstantRegister>();
            advance<step::TakeConstant>(open, constant);
            match_constant(items.back().coefficient, constant);
        }
        for (const PatternSummand& each : items) {
            if (is_variable(each)) open.variables.push_back(each);
            if (each.atom && !is_variable(each)) pick(open, each);
        }
        open_lists_.push_back(open);
    }

    // Emits a step that takes something out of the list, and goes on with the rest.
    template <typename Kind>
    void advance(OpenList& open, auto... fields) {
        const auto rest = new_register<ListRegister>();
        emit(Kind{std::exchange(open.list, rest), std::move(fields)..., rest});
    }

    void pick(OpenList& open, PatternSummand item) {
        const auto term = new_register<TermRegister>();
        if (open.op != Op::Add || (item.atom.is(Op::Var) && !item.coefficient)) {
            advance<step::Pick>(open, term);
            return match(item.atom, term, true);
        }
        const auto coefficient = new_register<ConstantRegister>();
        advance<step::PickSummand>(open, term, coefficient);
        if (item.atom.is(Op::Var)) atom_variables.push_back(item.atom.symbol());
        match(item.atom, term, true);
        match_constant(item.factor(), coefficient);
    }

    // The list with the fewest unknown variables goes first: what it binds may settle the others.
    void close_a_list() {
        const auto unknowns = [&](const OpenList& each) {
            return std::ranges::count_if(
                       each.variables,
                       [&](const PatternSummand& v) { return !matched_.binds(v.atom); }) *
                       2 +
                   each.is_root;
        };
        const auto chosen = std::ranges::min_element(open_lists_, {}, unknowns);
        OpenList open = *chosen;
        open_lists_.erase(chosen);

        Term remainder;
        std::vector<PatternSummand> singles;
        for (const PatternSummand& each : open.variables) {
            if (matched_.binds(each.atom)) {
                advance<step::Take>(open, matched_.term_of(each.atom),
                                    matched_.recipe(each.factor()));
                continue;
            }
            singles.push_back(each);
            if (!each.coefficient) remainder = each.atom;
        }
        for (const PatternSummand& each : singles) {
            if (each.atom != remainder) pick(open, each);
        }
        if (remainder) {
            const auto rest = new_register<TermRegister>();
            matched_.variables[remainder.symbol()] = rest;
            emit(step::Rest{open.list, rest});
        } else if (open.is_root) {
            left_over_ = open.list;
        } else {
            emit(step::Exhausted{open.list});
        }
    }

    const Rule& rule_;
    RuleInstance instance_;
    Collect collect_;
    Term pattern_;
    bool tests_ranks_ = instance_.is_about_arrays() && !holds_at_any_rank(rule_, instance_);
    Plan plan_{};
    Matched matched_;
    StatementPlanner statements_{
        instance_, plan_, matched_,
        [this](Term part, TermRegister term, bool has_type) { match(part, term, has_type); }};
    std::optional<ListRegister> left_over_;
    std::deque<Search> searches_;
    std::vector<OpenList> open_lists_;
    std::vector<Equality> equalities_;
    std::vector<Term> guards_;
};

void write_out(Recipe& recipe, Elem rule_type) {
    if (recipe.elem == Elem::None) recipe.elem = rule_type;
    for (Recipe& operand : recipe.operands) write_out(operand, rule_type);
}

// The plan with the type that it fires at written out.
Plan at_type(Plan plan, Elem type) {
    for (Step& each : plan.steps) {
        if (const auto* has = std::get_if<step::HasRuleType>(&each))
            each = step::IsType{has->term, type};
        if (auto* guard = std::get_if<step::Guard>(&each)) write_out(guard->condition, type);
        if (auto* last = std::get_if<step::Replace>(&each)) write_out(last->replacement, type);
    }
    return plan;
}

// The position of a plan that does the same at that type, or else the end.
size_t plan_like(const Plan& own, Elem type, const std::vector<Plan>& plans) {
    auto found = std::ranges::find(plans, own);
    if (found == plans.end()) {
        const Plan wanted = at_type(own, type);
        found = std::ranges::find_if(plans, [&](const Plan& other) {
            return other.registers == own.registers && at_type(other, type) == wanted;
        });
    }
    return found - plans.begin();
}

}  // namespace

std::vector<Plan> plans_for(const Rule& rule, Collect collect) {
    std::vector<Plan> plans;
    std::vector<ElemSet> types;
    // At these two types a plan cannot tell the rule's own from that of an index or a condition.
    std::vector<RuleInstance> instances = rule.instances;
    std::stable_partition(instances.begin(), instances.end(), [](const RuleInstance& each) {
        return each.type != Elem::Index && each.type != Elem::Bool;
    });
    for (const RuleInstance& instance : instances) {
        Plan plan = Planner(rule, instance, collect).plan();
        const size_t group = plan_like(plan, instance.type, plans);
        if (group == plans.size()) {
            plans.push_back(std::move(plan));
            types.emplace_back();
        }
        types[group] = types[group] | ElemSet{instance.type};
    }
    for (size_t i = 0; i < plans.size(); i++) {
        for (Step& each : plans[i].steps) {
            if (auto* bind = std::get_if<step::BindRuleType>(&each)) bind->types = types[i];
        }
    }
    if (const std::optional<Op> root = lone_root(rule.instances.front().pattern)) {
        for (Plan lone : std::vector(plans)) {
            lone.root = *root;
            plans.push_back(std::move(lone));
        }
    }
    return plans;
}

std::vector<Symbol> atom_variables(const Rule& rule, const RuleInstance& instance,
                                   Collect collect) {
    Planner planner(rule, instance, collect);
    planner.plan();
    return planner.atom_variables;
}

}  // namespace pleat
