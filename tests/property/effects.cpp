// The prover's model of statements, held against the interpreter.
#include <doctest/doctest.h>

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/reason/oracle.h"
#include "core/rewrite/ruleset.h"
#include "core/syntax/print.h"
#include "rulegen/prove/array_tester.h"
#include "rulegen/prove/behaviours.h"
#include "rulegen/prove/statement_tester.h"
#include "rulegen/prove/statement_trial.h"
#include "rulegen/prove/verify.h"
#include "tests/support/random.h"

namespace pleat::test {
namespace {

std::vector<Rule> rules_in(Context& context, const std::vector<std::string>& paths) {
    std::vector<Rule> all;
    for (const RulesetText& ruleset : read_rules(context, read_rule_files(paths)).rulesets)
        all.insert(all.end(), ruleset.rules.begin(), ruleset.rules.end());
    return all;
}

// Each term that differs from the root by one change at one place.
std::vector<Term> changed_once(Term root, const std::function<std::vector<Term>(Term)>& changes) {
    std::vector<Term> all = changes(root);
    for (size_t i = binds(root.op()) || root.is(Op::Lambda) ? 1 : 0; i < root.arity(); i++) {
        for (const Term each : changed_once(root.operands()[i], changes))
            all.push_back(with_operand(root, i, each));
    }
    return all;
}

std::vector<Term> with_neighbours_swapped(Term term) {
    std::vector<Term> all;
    const Terms operands = term.operands();
    // No rule can be read whose number of bins changes with the step, as its index does.
    if (term.is(Op::Binned)) return all;
    if (term.is(Op::Slice) || term.is(Op::At) || term.is(Op::Length)) {
        if (!term.is(Op::Slice)) return all;
        const size_t begin = position_of(Op::Slice, "range");
        return {with_operand(with_operand(term, begin, term.last()), begin + 1, operands[begin])};
    }
    for (size_t i = binds(term.op()) ? 2 : 1; i < operands.size(); i++) {
        const bool is_function = i == 1 && (takes_function(term.op()) || term.is(Op::Apply));
        if (operands[i - 1].type() == operands[i].type() && !is_function && !term.is(Op::Lambda) &&
            operands[i].elem() != Elem::None)
            all.push_back(with_operand(with_operand(term, i - 1, operands[i]), i, operands[i - 1]));
    }
    return all;
}

// What a name stands for: its type, and for a name that has none, the operator that holds it.
using Role = std::pair<std::string, int>;
TermMap<Role> roles_in(Term pattern) {
    TermMap<Role> roles;
    for (const Term parent : post_order(pattern)) {
        for (const Term& each : parent.operands()) {
            if (!each.is(Op::Var)) continue;
            const auto position = static_cast<int>(&each - parent.operands().data());
            const bool is_function = takes_function(parent.op()) && position == 0;
            const int kind = each.elem() != Elem::None ? (is_function ? -1 : 0)
                             : position == 0           ? 1
                                             : 256 * static_cast<int>(parent.op()) + position;
            roles.try_emplace(each, name_of(each.type()) + std::to_string(each.type().rank), kind);
        }
    }
    return roles;
}

std::vector<RuleInstance> mutants_of(const RuleInstance& instance) {
    std::vector<RuleInstance> all;
    const auto add = [&](Term RuleInstance::*part, Term value) {
        if (std::ranges::count(all, value, part) > 0 || instance.*part == value) return;
        all.emplace_back(instance).*part = value;
    };
    const std::vector<Term> guards = conjuncts(instance.guard);
    for (const Term dropped : guards) {
        Term rest = dropped.context().truth(true);
        for (const Term each : guards) rest = each == dropped ? rest : both(rest, each);
        add(&RuleInstance::guard, rest);
    }
    for (const Term each : changed_once(instance.replacement, with_neighbours_swapped))
        add(&RuleInstance::replacement, each);
    const TermMap<Role> roles = roles_in(instance.pattern);
    const PatternVariables variables(instance);
    const auto is_binder = [&](Term name) {
        const auto makes_it = [&](Term each) {
            return std::ranges::count(Lambda::of(each).parameters, name) > 0;
        };
        return (variables.is_bound_by_pattern(name) && name.type() != semaphore_type) ||
               std::ranges::any_of(find_all(instance.pattern, Op::Lambda), makes_it);
    };
    // Each name becomes the next of its role.
    const auto renamed = [&](Term name) {
        std::vector<Term> alike = find_all(instance.pattern, Op::Var);
        if (!roles.contains(name)) return std::vector<Term>();
        std::erase_if(
            alike, [&](Term each) { return roles.at(each) != roles.at(name) || is_binder(each); });
        const auto own = std::ranges::find(alike, name);
        if (own == alike.end()) return std::vector<Term>();
        return std::vector{own + 1 == alike.end() ? alike.front() : *(own + 1)};
    };
    for (const Term each : changed_once(instance.replacement, renamed))
        add(&RuleInstance::replacement, each);
    return all;
}

// Applies the rule, by its matcher, in programs that are made with no regard to its guard. Gives
// how often it fired.
int check_in_programs(const Rule& rule, uint64_t seed) {
    RuleInstance unguarded = rule.instances.front();
    Context& context = unguarded.pattern.context();
    Solver solver;
    const Thresholds thresholds(unguarded, solver);
    const PatternVariables guarded(unguarded);
    unguarded.guard = context.truth(true);
    const PatternVariables free(unguarded);
    Ruleset rules;
    rules.add(rule);
    Oracle oracle;
    Match match(context, rules, oracle);
    std::minstd_rand random(seed + 2);
    int firings = 0;
    for (int attempt = 0; attempt < 3000 && firings < 150; attempt++) {
        const StatementTrial trial(unguarded, attempt % 2 == 0 ? free : guarded, thresholds,
                                   random);
        Pipeline before = trial.program(unguarded.pattern);
        before.body = canonicalised(before.body);
        Pipeline after = before;
        after.body = transform(before.body, is_statement, [&](Term each) {
            return rules.try_rules(match, each) ? match.result() : each;
        });
        if (after.body == before.body) continue;
        const Behaviours allowed = behaviours_of(before, {48, 400});
        if (!allowed.undefined.empty() || !allowed.is_complete) continue;
        const std::string fault = behaviours_of(after, {96, 1600}).beyond(allowed);
        if (!fault.empty() && has_waiting_iterations(before)) continue;
        firings++;
        REQUIRE_MESSAGE(fault == "", to_string(before.body), "\nbecomes\n", to_string(after.body));
    }
    return firings;
}

}  // namespace

TEST_CASE("each axiom holds in the interpreter, beside other tasks and in every order") {
    Context context;
    Solver solver;
    for (const Rule& rule : rules_in(context, {PLEAT_SOURCE_DIR "/tests/rules/axioms.rules"})) {
        for (const uint64_t seed : seeds(1)) {
            INFO(rule.name, ", seed ", seed);
            const TestOutcome outcome = test_statement_rule(
                rule.instances.front(), solver, {1500, static_cast<unsigned>(seed + 1)});
            CHECK(outcome.counterexample == "");
            CHECK(outcome.is_thorough);
        }
    }
}

TEST_CASE("a mutant of a shipped rule is refused, or keeps the results of random programs") {
    Context context;
    RuleBook book;
    book.rulesets.push_back({"mutants", {}, {}});
    std::vector<Rule>& mutants = book.rulesets.front().rules;
    for (const Rule& rule : rules_in(
             context, {PLEAT_SOURCE_DIR "/rules/statements", PLEAT_SOURCE_DIR "/rules/arrays"})) {
        // At `index`, values and sizes have one type, so more names can change places.
        const auto at_index = std::ranges::find(rule.instances, Elem::Index, &RuleInstance::type);
        for (const RuleInstance& each :
             mutants_of(at_index == rule.instances.end() ? rule.instances.front() : *at_index)) {
            mutants.push_back(rule);
            mutants.back().instances = {each};
        }
    }
    VerifyOptions options;
    options.limits.processes = 2;
    size_t refused = 0;
    int firings = 0;
    Solver solver;
    for (const RuleVerdict& verdict : verify(book, options)) {
        CHECK_MESSAGE(verdict.detail.find("was stopped") == std::string::npos, verdict.rule->name);
        refused += verdict.status >= Status::Unknown;
        if (verdict.status >= Status::Unknown) continue;
        const RuleInstance& instance = verdict.rule->instances.front();
        INFO("a mutant of ", verdict.rule->name, " if ", to_string(instance.guard));
        if (instance.is_about_arrays()) {
            CHECK(test_array_rule(instance, solver).counterexample == "");
        } else {
            firings += check_in_programs(*verdict.rule, seeds(1).front());
        }
    }
    MESSAGE(refused, " of ", mutants.size(), " mutants are refused; the rest fired ", firings,
            " times");
    CHECK(mutants.size() > 150);
    CHECK(refused > mutants.size() * 2 / 3);
    CHECK(firings > 1000);
}

}  // namespace pleat::test
