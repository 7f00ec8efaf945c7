#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/rules/pattern.h"
#include "core/rules/plan.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/terminate/check.h"
#include "rulegen/terminate/constant_order.h"
#include "rulegen/terminate/generalisation.h"

namespace pleat {
namespace {

// The literals of a pattern, one bit each. A pattern can generalise only those with all of its own.
uint64_t literal_bits(Term pattern) {
    uint64_t bits = 0;
    for (const Term each : find_all(pattern, Op::Const)) bits |= uint64_t{1} << (each.hash() % 64);
    return bits;
}

class Inspector {
public:
    explicit Inspector(Collect collect) : collect_(collect) {}

    // Why the instance can never fire; empty if it may.
    std::string cause_of_death(const Rule& rule, const RuleInstance& instance) {
        const Term pattern = canonical_pattern(instance.pattern, collect_);
        const Term replacement = canonical_pattern(instance.replacement, collect_);
        if (pattern == replacement)
            return "both sides have the same canonical form, " + expression_text(pattern);
        if (is_impossible(formula(instance.guard, true), instance)) return "its guard never holds";
        if (is_impossible(both(formula(instance.guard, true), canonical_constants(pattern)),
                          instance)) {
            return "its guard holds only for a summand or coefficient of zero, which canonical "
                   "terms never have";
        }
        std::vector<Earlier>& peers = earlier_[{pattern.op(), instance.type}];
        const uint64_t literals = literal_bits(pattern);
        for (const Earlier& each : peers) {
            if ((each.literals & ~literals) == 0 && shadows(each, pattern, instance)) {
                return fmt::format("the earlier rule '{}' fires wherever it would",
                                   each.rule->name);
            }
        }
        // A rule that keeps the shape may leave a term as it is, and then does not count as firing.
        if (!keeps_shape({&rule, &instance, pattern, replacement, {}}, collect_) ||
            !instance.guard.is_constant(1)) {
            peers.push_back({&rule, pattern, instance.guard, literals});
        }
        return "";
    }

private:
    struct Earlier {
        const Rule* rule;
        Term pattern;
        Term guard;
        uint64_t literals;
    };

    // Each question about terms becomes an unknown. With `is_truthful` it also implies its claim.
    static Term formula(Term guard, bool is_truthful) {
        return plain(transform(guard, nullptr, [&](Term each) {
            if (is_array_op(each.op()) && scalars.has(each.elem()) && !each.type().is_array())
                return each.context().variable(fmt::format("value'{}", each.id()), each.type());
            if (!asks_for_certainty(each) && !each.is(Op::Uses) && !each.is(Op::Pure)) return each;
            const Term answer =
                each.context().variable(fmt::format("answer'{}", each.id()), Elem::Bool);
            const bool has_claim = is_truthful && asks_for_certainty(each);
            return has_claim ? both(answer, lane_of(plain(each.operand()), each.context().index(0)))
                             : answer;
        }));
    }

    Term canonical_constants(Term pattern) const {
        Term all = pattern.context().truth(true);
        for (const Term each : post_order(pattern)) {
            if (!is_sum_pattern(each, collect_)) continue;
            for (const PatternSummand& summand : pattern_summands(each)) {
                if (summand.coefficient && summand.coefficient.is(Op::Var))
                    all = both(all, ne(summand.coefficient, 0));
            }
        }
        return all;
    }

    bool is_impossible(Term condition, const RuleInstance& instance) {
        const Term truth = instance.pattern.context().truth(true);
        const Query query{condition, negation(truth), truth};
        return !guess_counterexample(query, 300) &&
               solver_.decide(query, Effort::Compiling).verdict == Verdict::Yes;
    }

    bool shadows(const Earlier& earlier, Term pattern, const RuleInstance& instance) {
        Generalisation generalisation;
        if (!generalisation.match(earlier.pattern, pattern)) return false;
        // A guard of a statement rule names the variables at other types than the pattern does.
        const Term guard = transform(earlier.guard, Op::Var, [&](Term variable) {
            for (const auto& [general, special] : generalisation.values) {
                if (general.symbol() != variable.symbol()) continue;
                return general == variable
                           ? special
                           : variable.context().variable(
                                 special.is(Op::Var) ? special.name() : "other'", variable.type());
            }
            return variable;
        });
        return is_impossible(both(formula(instance.guard, false), negation(formula(guard, false))),
                             instance);
    }

    Collect collect_;
    Solver solver_;
    std::map<std::pair<Op, Elem>, std::vector<Earlier>> earlier_;
};

}  // namespace

std::vector<Diagnostic> find_dead_rules(const RulesetText& ruleset) {
    std::vector<Diagnostic> dead;
    Inspector inspector(ruleset.options.collect);
    for (const Rule& rule : ruleset.rules) {
        if (rule.is_lemma) continue;
        try {
            plans_for(rule, ruleset.options.collect);
        } catch (const Error& error) {
            dead.push_back(error.diagnostics()[0]);
            continue;
        }
        std::vector<std::string> causes;
        causes.reserve(rule.instances.size());
        for (const RuleInstance& instance : rule.instances)
            causes.push_back(inspector.cause_of_death(rule, instance));
        if (std::ranges::count(causes, "") == 0) {
            dead.push_back({rule.where,
                            fmt::format("rule '{}' can never fire: {}", rule.name, causes[0]), ""});
        }
    }
    return dead;
}

}  // namespace pleat
