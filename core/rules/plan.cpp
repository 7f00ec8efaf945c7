#include "core/rules/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/ir/arrays.h"
#include "core/rules/pattern.h"
#include "core/term/build.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// Orders the steps so that whatever needs no search comes first, and bare variables, which fit
// anything, come last.
class Planner {
public:
    Planner(const Rule& rule, const RuleInstance& instance, Collect collect)
        : rule_(rule),
          instance_(instance),
          collect_(collect),
          pattern_(canonical_pattern(instance.pattern, collect)) {}

    std::vector<Symbol> atom_variables;

    Plan plan() {
        if (pattern_.is(Op::Var) || is_constant_pattern(pattern_)) {
            fail(
                "its pattern is a lone variable or constant, once constants are folded and "
                "operands collected");
        }
        has_vectors_ = pattern_.type().is_vector();
        plan_ = {rule_.name, is_sum_pattern(pattern_, collect_) ? Op::Add : pattern_.op(), 1, {}};
        for (const Term each : conjuncts(instance_.guard)) guards_.push_back(each);
        require_distinct_binders();
        require_plain_functions();
        match(pattern_, 0, false);
        while (!searches_.empty() || !open_lists_.empty()) {
            searches_.empty() ? close_a_list() : search();
        }
        if (!equalities_.empty())
            fail("matching cannot find a constant that appears only inside a computation");
        for (const Term guard : guards_) emit({.action = Action::Guard, .recipe = recipe(guard)});
        emit(
            {.action = Action::Replace, .in = left_over_, .recipe = recipe(instance_.replacement)});
        return plan_;
    }

private:
    struct Search {
        Term pattern;
        int term;
    };
    // A list whose other operands are matched, with the variables that are still to be.
    struct OpenList {
        int list;
        Op op;
        bool is_root;
        std::vector<PatternSummand> variables;
    };

    [[noreturn]] void fail(std::string_view reason) const {
        throw Error(rule_.where, fmt::format("rule '{}' can never fire: {}", rule_.name, reason));
    }

    // The prover takes two binders of a pattern for two variables, so one may not shadow the other.
    void require_distinct_binders() {
        std::vector<Term> earlier;
        for (const Term each : post_order(pattern_)) {
            for (const Term variable : bound_variables(each)) {
                for (const Term other : earlier) {
                    if (other != variable)
                        guards_.push_back(
                            negation(each.context().make(Op::Uses, Elem::Bool, {variable, other})));
                }
                earlier.push_back(variable);
            }
        }
    }

    // The prover takes a function for one that cannot fail, so it may hold nothing but arithmetic.
    void require_plain_functions() {
        for (const Term each : post_order(pattern_)) {
            if (!takes_function(each.op())) continue;
            for (const Term variable : find_all(each[0], Op::Var)) {
                if (!variable.type().is_array() && !is_constant_pattern(variable))
                    guards_.push_back(each.context().make(Op::Pure, Elem::Bool, {variable}));
            }
        }
    }

    int new_register(int count = 1) { return (plan_.registers += count) - count; }
    void emit(Step step) { plan_.steps.push_back(std::move(step)); }
    bool is_bound(Term term) const {
        return std::ranges::all_of(find_all(term, Op::Var),
                                   [&](Term each) { return bound_.contains(each.symbol()); });
    }

    Recipe recipe(Term term) const {
        if (term.is(Op::Fold) || without_lanes(term) != term ||
            (term.is(Op::Broadcast) && is_constant_pattern(term))) {
            Recipe inner = recipe(term[0]);
            inner.is_wide = !has_vectors_ || term.type().is_vector();
            return inner;
        }
        if (term.is(Op::Guard)) {
            Recipe call = recipe(term[0]);
            call.op = Op::Guard;
            return call;
        }
        Recipe result;
        result.op = term.op();
        result.elem = has_rule_type_ && term.elem() == instance_.type ? Elem::None : term.elem();
        result.is_constant = is_constant_pattern(term);
        result.is_wide = !has_vectors_ || term.type().is_vector();
        if (term.is(Op::Var) && !is_bound(term)) {
            // A parameter of a function that the replacement makes.
            result.kind = Recipe::Kind::Apply;
            result.name = term.name();
        } else if (term.is(Op::Var)) {
            result.kind = Recipe::Kind::Register;
            result.value = bound_.at(term.symbol());
        } else if (term.is(Op::Const)) {
            result.value = term.payload();
        } else {
            if (term.is(Op::Check)) fail("a replacement cannot make a check");
            result.kind = Recipe::Kind::Apply;
            if (term.is(Op::Declared)) result.name = term.name();
            for (const Term operand : term.operands()) result.operands.push_back(recipe(operand));
        }
        return result;
    }

    // A test of constants runs as soon as they are bound. The other guards are dearer, and wait.
    void emit_ready_tests() {
        std::erase_if(equalities_, [&](const Search& each) {
            if (is_bound(each.pattern))
                emit({.action = Action::Equals, .in = each.term, .recipe = recipe(each.pattern)});
            return is_bound(each.pattern);
        });
        std::erase_if(guards_, [&](Term guard) {
            const bool is_ready = is_constant_pattern(guard) && is_bound(guard);
            if (is_ready) emit({.action = Action::Guard, .recipe = recipe(guard)});
            return is_ready;
        });
    }

    void match_constant(Term pattern, int constant) {
        pattern = without_lanes(pattern);
        if (pattern.is(Op::Var) && !is_bound(pattern)) {
            bound_[pattern.symbol()] = constant;
        } else {
            equalities_.push_back({pattern, constant});
        }
        emit_ready_tests();
    }

    void match_type(Term pattern, int term) {
        if (!scalars.has(pattern.elem()) ||
            (pattern.type().is_array() && !instance_.is_about_arrays()))
            return;
        if (instance_.is_about_arrays())
            emit({.action = Action::HasRank, .in = term, .number = pattern.type().rank});
        const bool is_rule_type = pattern.elem() == instance_.type;
        if (is_rule_type && has_rule_type_)
            return emit({.action = Action::HasRuleType, .in = term});
        has_rule_type_ |= is_rule_type;
        emit({.action = Action::IsType,
              .in = term,
              .number = is_rule_type ? 1 : 0,
              .types = is_rule_type ? ElemSet() : ElemSet{pattern.elem()}});
    }

    bool is_list(Term pattern) const {
        return is_sum_pattern(pattern, collect_) ||
               (collect_ == Collect::Yes && associates(pattern.op(), pattern.elem()));
    }

    void match(Term pattern, int term, bool has_type) {
        if (!has_type) match_type(pattern, term);
        if (is_constant_pattern(pattern)) {
            const int constant = new_register();
            emit({.action = Action::Constant, .in = term, .out = constant});
            return match_constant(pattern, constant);
        }
        if (pattern.is(Op::Var)) {
            const auto [entry, is_new] = bound_.try_emplace(pattern.symbol(), term);
            if (!is_new) emit({.action = Action::Same, .in = term, .number = entry->second});
            return;
        }
        const bool is_sum = is_sum_pattern(pattern, collect_);
        const bool is_run = pattern.is(Op::Block) && term == 0 && pattern.arity() > 0;
        if (!is_sum && (term != 0 || pattern.is(Op::Declared) || is_array_op(pattern.op()) ||
                        (pattern.is(Op::Block) && !is_run))) {
            Step test{.action = Action::IsOp, .in = term, .number = -1, .op = pattern.op()};
            if (pattern.is(Op::Block) || pattern.is(Op::List) || is_array_op(pattern.op()))
                test.number = static_cast<int>(pattern.arity());
            if (pattern.is(Op::Declared)) test.recipe.name = pattern.name();
            emit(test);
        }
        if (is_list(pattern)) {
            const std::vector<PatternSummand> items = items_of(pattern);
            for (const PatternSummand& each : items) {
                if (!each.atom || each.atom.is(Op::Var) || is_sum_pattern(each.atom, collect_))
                    continue;
                const auto alike = std::ranges::count_if(items, [&](const PatternSummand& other) {
                    return other.atom && other.atom.op() == each.atom.op() &&
                           !is_sum_pattern(other.atom, collect_);
                });
                emit({.action = Action::Mentions,
                      .in = term,
                      .out = static_cast<int>(alike),
                      .number = static_cast<int>(each.atom.op()),
                      .op = is_sum ? Op::Add : pattern.op()});
            }
        }
        if (is_list(pattern) || is_run || commutes(pattern.op()))
            return searches_.push_back({pattern, term});
        const int first = new_register(static_cast<int>(pattern.arity()));
        for (int i = 0; i < std::ssize(pattern.operands()); i++)
            emit({.action = Action::Operand, .in = term, .out = first + i, .number = i});
        match_operands(pattern, first);
    }

    void match_operands(Term pattern, int first) {
        const Typing typing = info(pattern.op()).typing;
        const bool is_vector = pattern.is(Op::Ramp) || pattern.is(Op::Broadcast);
        for (int i = 0; i < std::ssize(pattern.operands()); i++) {
            const bool has_type = typing == Typing::Same || (typing == Typing::Compare && i > 0) ||
                                  pattern.is(Op::Select) || is_vector || pattern.is(Op::For) ||
                                  pattern.is(Op::If);
            match(pattern[i], first + i, has_type);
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
        const auto count = static_cast<int>(pattern.arity());
        const int first = new_register(count);
        if (pattern.is(Op::Block)) {
            emit({.action = Action::Adjacent,
                  .in = term,
                  .out = first,
                  .number = count,
                  .rest = left_over_ = new_register()});
        } else {
            emit({.action = Action::EitherWay, .in = term, .out = first});
        }
        match_operands(pattern, first);
    }

    // A list that must hold a term already found cannot, unless it has that term's variables.
    void require_bound_parts(Term pattern, int term) {
        for (const Term variable : find_all(pattern, Op::Var)) {
            if (!is_constant_pattern(variable) && is_bound(variable))
                emit(
                    {.action = Action::Covers, .in = term, .number = bound_.at(variable.symbol())});
        }
    }

    void open_list(Term pattern, int term) {
        require_bound_parts(pattern, term);
        OpenList open{new_register(),
                      is_sum_pattern(pattern, collect_) ? Op::Add : pattern.op(),
                      term == 0,
                      {}};
        const std::vector<PatternSummand> items = items_of(pattern);
        const auto is_variable = [](const PatternSummand& each) {
            return each.atom && each.atom.is(Op::Var) &&
                   (!each.coefficient || each.coefficient.is(Op::Const));
        };
        const auto needed = std::ssize(items) -
                            (open.op == Op::Add ? std::ranges::count_if(items, is_variable) : 0);
        emit({.action = Action::Open,
              .in = term,
              .out = open.list,
              .number = static_cast<int>(needed),
              .op = open.op});
        if (!items.back().atom) {
            const int constant = new_register();
            advance(open, {.action = Action::TakeConstant, .out = constant});
            match_constant(items.back().coefficient, constant);
        }
        for (const PatternSummand& each : items) {
            if (is_variable(each)) open.variables.push_back(each);
            if (each.atom && !is_variable(each)) pick(open, each);
        }
        open_lists_.push_back(open);
    }

    void advance(OpenList& open, Step step) {
        step.in = open.list;
        step.rest = open.list = new_register();
        emit(step);
    }

    void pick(OpenList& open, PatternSummand item) {
        const int term = new_register();
        if (open.op != Op::Add || (item.atom.is(Op::Var) && !item.coefficient)) {
            advance(open, {.action = Action::Pick, .out = term});
            return match(item.atom, term, true);
        }
        const int coefficient = new_register();
        advance(open, {.action = Action::PickSummand, .out = term, .number = coefficient});
        if (item.atom.is(Op::Var)) atom_variables.push_back(item.atom.symbol());
        match(item.atom, term, true);
        match_constant(item.coefficient ? item.coefficient : like(item.atom, 1), coefficient);
    }

    // The list with the fewest unknown variables goes first: what it binds may settle the others.
    void close_a_list() {
        const auto unknowns = [&](const OpenList& each) {
            return std::ranges::count_if(
                       each.variables, [&](const PatternSummand& v) { return !is_bound(v.atom); }) *
                       2 +
                   each.is_root;
        };
        const auto chosen = std::ranges::min_element(open_lists_, {}, unknowns);
        OpenList open = *chosen;
        open_lists_.erase(chosen);

        Term remainder;
        std::vector<PatternSummand> singles;
        for (const PatternSummand& each : open.variables) {
            if (is_bound(each.atom)) {
                advance(open, {.action = Action::Take,
                               .number = bound_.at(each.atom.symbol()),
                               .recipe = recipe(each.coefficient ? each.coefficient
                                                                 : like(each.atom, 1))});
                continue;
            }
            singles.push_back(each);
            if (!each.coefficient) remainder = each.atom;
        }
        for (const PatternSummand& each : singles) {
            if (each.atom != remainder) pick(open, each);
        }
        if (remainder) {
            emit({.action = Action::Rest,
                  .in = open.list,
                  .out = bound_[remainder.symbol()] = new_register()});
        } else if (open.is_root) {
            left_over_ = open.list;
        } else {
            emit({.action = Action::Exhausted, .in = open.list});
        }
    }

    const Rule& rule_;
    const RuleInstance& instance_;
    Collect collect_;
    Term pattern_;
    Plan plan_;
    bool has_vectors_ = false;
    bool has_rule_type_ = false;
    int left_over_ = -1;
    std::map<Symbol, int> bound_;
    std::deque<Search> searches_;
    std::vector<OpenList> open_lists_;
    std::vector<Search> equalities_;  // Constants that must equal something not yet known.
    std::vector<Term> guards_;
};

}  // namespace

std::vector<Plan> plans_for(const Rule& rule, Collect collect) {
    std::vector<Plan> plans;
    std::vector<ElemSet> types;
    for (const RuleInstance& instance : rule.instances) {
        Plan plan = Planner(rule, instance, collect).plan();
        const auto same = [&](const Plan& other) {
            return other.root == plan.root && other.steps == plan.steps;
        };
        const size_t group = std::ranges::find_if(plans, same) - plans.begin();
        if (group == plans.size()) {
            plans.push_back(std::move(plan));
            types.emplace_back();
        }
        types[group] = types[group] | ElemSet{instance.type};
    }
    for (size_t i = 0; i < plans.size(); i++) {
        for (Step& step : plans[i].steps) {
            if (step.action == Action::IsType && step.number == 1) step.types = types[i];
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
