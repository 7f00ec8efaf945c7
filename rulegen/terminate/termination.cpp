#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/reason/oracle.h"
#include "core/rewrite/rewriter.h"
#include "core/rules/pattern.h"
#include "core/rules/plan.h"
#include "core/syntax/print.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/one_line.h"
#include "rulegen/terminate/check.h"
#include "rulegen/terminate/constant_order.h"
#include "rulegen/terminate/statement_order.h"

namespace pleat {
namespace {

constexpr size_t steps_shown = 4;
constexpr size_t steps_taken_for_endless = 2000;
constexpr size_t most_tried = 40;

struct Endless {
    std::vector<std::string> rules;
    std::string steps;
};

// The pattern, with constants that pass the guard and make the rule change something.
std::vector<Term> examples_of(const Rewrite& rewrite) {
    Context& context = rewrite.pattern.context();
    std::vector<Term> constants = free_variables(rewrite.pattern);
    std::erase_if(constants, [](Term each) { return !is_constant_pattern(each); });
    std::vector<Term> examples;
    for (const int least : {2, -1000}) {
        Term wanted = context.truth(true);
        for (const Term guard : conjuncts(rewrite.instance->guard)) {
            if (is_constant_pattern(guard)) wanted = both(wanted, plain(guard));
        }
        for (const Term each : constants) {
            if (numbers.has(each.elem()))
                wanted = both(wanted, both(ne(each, 0), least <= cast(Elem::Index, each)));
        }
        const Query query{wanted, context.truth(false), context.truth(true)};
        const auto values = guess_counterexample(query, 1000);
        if (!values) continue;
        TermMap<Term> chosen;
        for (const auto& [variable, value] : shrink_counterexample(query, *values))
            chosen[variable] = context.constant(value);
        examples.push_back(substitute(rewrite.instance->pattern, chosen));
    }
    return examples;
}

std::string shown(Term term) {
    return is_statement(term) ? on_one_line(term) : to_string(term);
}

std::optional<Endless> run_for_ever(const Ruleset& rules, Term start) {
    Oracle oracle;
    Rewriter rewriter(start.context(), rules, oracle);
    std::vector<Firing> firings;
    rewriter.observe([&](const Firing& firing) {
        firings.push_back(firing);
        if (firings.size() == steps_taken_for_endless) throw Error("endless");
    });
    try {
        rewriter(start);
        return std::nullopt;
    } catch (const Error&) {
        Endless endless{{}, "this term is rewritten without end: " + shown(start)};
        for (size_t i = 0; i < firings.size(); i++) {
            const auto& [rule, before, after, bindings] = firings[i];
            if (i < steps_shown)
                endless.steps +=
                    fmt::format("\n        {}: {}  =>  {}", rule, shown(before), shown(after));
            if (i >= firings.size() / 2 && std::ranges::count(endless.rules, rule) == 0)
                endless.rules.emplace_back(rule);
        }
        return endless;
    }
}

std::optional<Endless> find_endless_term(const RulesetText& ruleset,
                                         const std::vector<Rewrite>& suspects) {
    Ruleset rules(ruleset.name, ruleset.options);
    for (const Rule& rule : ruleset.rules) {
        rules.add(rule);
        // Termination cannot rest on what C++ answers, so it is taken to agree each time.
        for (const Term call : find_all(rule.instances.front().guard, Op::Guard))
            rules.set_guard(std::string(call.operand().name()), [](Terms) { return true; });
        // What it would make is not known, so no example goes through a constructor.
        for (const Term side : {rule.instances.front().replacement, rule.instances.front().guard}) {
            for (const Term call : find_all(side, Op::Declared))
                rules.set_constructor(std::string(call.name()), [](Terms) { return Term(); });
        }
    }
    std::set<const Rule*> tried;
    for (const Rewrite& each : suspects) {
        if (tried.size() == most_tried || each.pattern.type().is_vector() ||
            !tried.insert(each.rule).second)
            continue;
        for (const Term start : examples_of(each)) {
            if (std::optional<Endless> endless = run_for_ever(rules, start)) return endless;
        }
    }
    return std::nullopt;
}

// A position is computed from the coordinates, and leaves no read for a rule to find.
Term with_elements_unread(Term replacement) {
    return transform(replacement, Op::Position,
                     [](Term call) { return with_operands(call, call.operand().operands()); });
}

Diagnostic failure(const RulesetText& ruleset, const std::vector<Rewrite>& suspects) {
    const std::optional<Endless> endless = find_endless_term(ruleset, suspects);
    std::vector<std::string> names;
    Location where;
    for (const Rule& rule : ruleset.rules) {
        if (endless ? std::ranges::count(endless->rules, rule.name) == 0
                    : std::ranges::count(suspects, &rule, &Rewrite::rule) == 0)
            continue;
        names.push_back(rule.name);
        if (!where.source || where.source == rule.where.source) where = rule.where;
    }
    return {where,
            fmt::format("ruleset '{}' {}; at fault: {}", ruleset.name,
                        endless ? "does not terminate" : "could not be shown to terminate",
                        fmt::join(names, ", ")),
            endless ? endless->steps
                    : "no one order makes each of them shrink a term; a tighter guard, a ruleset "
                      "of its own or the option uncollected may help"};
}

}  // namespace

std::vector<Diagnostic> check_termination(const RulesetText& ruleset, const ProofCache& cache) {
    const Collect collect = ruleset.options.collect;
    // Expression rules leave statements and array operations as they are, so the kinds are ordered
    // apart.
    std::array<std::vector<Rewrite>, 3> kinds;
    for (const Rule& rule : ruleset.rules) {
        if (rule.is_lemma) continue;
        for (const RuleInstance& instance : rule.instances) {
            kinds[rule.is_about_statements() ? 1 : (instance.is_about_arrays() ? 2 : 0)].push_back(
                {&rule, &instance, canonical_pattern(instance.pattern, collect),
                 canonical_pattern(with_elements_unread(instance.replacement), collect),
                 atom_variables(rule, instance, collect)});
        }
    }
    auto& [expressions, statements, arrays] = kinds;
    statements = with_lets_in_line(statements);
    std::vector<Diagnostic> failures;
    for (const std::vector<Rewrite>& rewrites : kinds) {
        std::vector<Rewrite> left = remove_lighter(rewrites, collect, cache);
        if (&rewrites == &statements) left = remove_by_operands(left, expressions, collect, cache);
        if (std::ranges::all_of(left,
                                [&](const Rewrite& each) { return keeps_shape(each, collect); })) {
            left = remove_shrinking(left, collect, cache);
        } else if (std::vector<Rewrite> few = conflicting(left, collect); !few.empty()) {
            left = std::move(few);
        }
        if (!left.empty()) failures.push_back(failure(ruleset, left));
    }
    return failures;
}

}  // namespace pleat
