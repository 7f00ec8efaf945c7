// Runs a ruleset on instances of each rule's own pattern, to see the rule fire.
#include <fmt/format.h>

#include <algorithm>

#include "core/ir/statement.h"
#include "core/reason/oracle.h"
#include "core/rewrite/rewriter.h"
#include "core/rules/pattern.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/one_line.h"
#include "rulegen/terminate/check.h"
#include "rulegen/terminate/examples.h"
#include "rulegen/terminate/generalisation.h"

namespace pleat {
namespace {

constexpr size_t examples_a_type = 12;

struct Run {
    Term start;
    std::vector<Firing> firings;

    bool fires(const Rule& rule) const {
        return std::ranges::count(firings, rule.name, &Firing::rule) > 0;
    }
};

// The facts are those that the guard asks about, and C++ agrees with this rule alone.
Run run_on(Ruleset& rules, Term start, Term guard) {
    Oracle oracle;
    for (const Term each : post_order(guard)) {
        if (each.is(Op::Guard)) {
            rules.set_guard(std::string(each.operand().name()), [](Terms) { return true; });
        } else if (asks_for_certainty(each)) {
            const Term fact = canonicalised(plain(each));
            if (!fact.is(Op::Const)) oracle.facts().assume(fact);
        }
    }
    Run run{start, {}};
    Rewriter rewriter(run.start.context(), rules, oracle);
    rewriter.observe([&](const Firing& firing) { run.firings.push_back(firing); });
    rewriter(run.start);
    return run;
}

// The pattern as the other rule leaves it, if that rule fits a part of it operand for operand.
Term form_left_by(const Rule& other, Term pattern, Collect collect) {
    for (const Term part : post_order(pattern)) {
        for (const RuleInstance& instance : other.instances) {
            Generalisation generalisation;
            if (part == pattern ||
                !generalisation.match(canonical_pattern(instance.pattern, collect), part))
                continue;
            const Term result = transform(substitute(instance.replacement, generalisation.values),
                                          Op::Fold, [](Term fold) { return fold.operand(); });
            return canonical_pattern(
                transform(pattern, nullptr,
                          [&](Term each) { return each == part ? result : each; }),
                collect);
        }
    }
    return {};
}

class Trial {
public:
    explicit Trial(const RulesetText& whole) : whole_(whole), rules_(whole.name, whole.options) {
        for (const Rule& rule : whole.rules) rules_.add(rule);
        rules_.set_constructor("position",
                               [](Terms element) { return element.front().context().index(0); });
    }

    void try_rule(const Rule& rule, FiringReport& report) {
        const RuleInstance* obstructed = nullptr;
        Run example;
        for (const RuleInstance& instance : rule.instances) {
            for (const TermMap<Term>& constants : example_constants(instance, examples_a_type)) {
                const Term plainest = substitute(instance.pattern, constants);
                const Term guard = substitute(instance.guard, constants);
                const Run run = try_term(plainest, guard);
                if (run.fires(rule)) return;
                if (!instance.is_about_arrays() &&
                    try_term(with_opaque_parts(plainest, guard), guard).fires(rule))
                    return;
                if (obstructed != nullptr || run.firings.empty()) continue;
                obstructed = &instance;
                example = run;
            }
        }
        if (obstructed == nullptr) return report.untried.push_back(rule.name);
        report.warnings.push_back(explain(rule, *obstructed, example));
    }

private:
    Run try_term(Term start, Term guard) try {
        for (const Rule& rule : whole_.rules) {
            for (const Term call : find_all(rule.instances.front().guard, Op::Guard))
                rules_.set_guard(std::string(call.operand().name()), [](Terms) { return false; });
        }
        return run_on(rules_, start, guard);
    } catch (const Error&) {
        return {};
    }

    Diagnostic explain(const Rule& rule, const RuleInstance& instance, const Run& run) const {
        const Firing& first = run.firings.front();
        const auto other = std::ranges::find(whole_.rules, first.rule, &Rule::name);
        const Collect collect = whole_.options.collect;
        const std::string message = fmt::format(
            "rule '{}' does not fire on its own pattern: in {}, {} first {} into {}", rule.name,
            on_one_line(run.start),
            other == whole_.rules.end() ? "the facts" : "the rule '" + other->name + "'",
            (other == whole_.rules.end() ? "turn " : "turns ") + on_one_line(first.before),
            on_one_line(first.after));
        if (other == whole_.rules.end()) return {rule.where, message, "the rule may not be needed"};
        const Term start = canonicalised(run.start, collect);
        if (first.before == start) {
            return {
                rule.where, message,
                fmt::format("put it before '{}', or drop it if that result will do", other->name)};
        }
        if (const Term form =
                form_left_by(*other, canonical_pattern(instance.pattern, collect), collect))
            return {rule.where, message, "write the pattern as " + on_one_line(form)};
        const Term after = transform(
            start, nullptr, [&](Term each) { return each == first.before ? first.after : each; });
        return {rule.where, message,
                "write a pattern that fits " + on_one_line(canonicalised(after, collect))};
    }

    const RulesetText& whole_;
    Ruleset rules_;
};

}  // namespace

FiringReport try_on_own_patterns(const RulesetText& whole, size_t count) {
    FiringReport report;
    Trial trial(whole);
    for (const Rule& rule : std::span(whole.rules).first(count)) {
        if (!rule.is_lemma) trial.try_rule(rule, report);
    }
    return report;
}

}  // namespace pleat
