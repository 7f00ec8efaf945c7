#include <fmt/format.h>

#include <algorithm>

#include "core/logic/counterexample.h"
#include "core/term/build.h"
#include "rulegen/terminate/dialect_check.h"

namespace pleat {
namespace {

using Kind = RulePart::Kind;

// Matches one pattern against another. It does not go back on an order of operands that fitted, so
// it may miss a match, but finds no false one.
class Generalisation {
public:
    Generalisation(const DialectInstance& general, const DialectInstance& special)
        : general_(general), special_(special) {}

    bool match(size_t wide, size_t narrow) {
        const RulePart& a = general_.parts[wide];
        const RulePart& b = special_.parts[narrow];
        if (a.type != b.type) return false;
        if (const auto [entry, is_new] = parts_.try_emplace(wide, narrow); !is_new)
            return entry->second == narrow;
        if (a.kind == Kind::Variable) return true;
        if (a.kind != b.kind) return false;
        if (a.kind == Kind::Constant) return !a.name.empty() || a.constant == b.constant;
        if (a.callee != b.callee || (a.flags & ~b.flags) != 0) return false;
        const auto matches = [this](size_t left, size_t right) { return match(left, right); };
        const std::map<size_t, size_t> before = parts_;
        if (std::ranges::equal(a.operands, b.operands, matches)) return true;
        parts_ = before;
        return a.callee->commutes && matches(a.operands.front(), b.operands.back()) &&
               matches(a.operands.back(), b.operands.front());
    }

    // The general rule's guard, in the words of the special one.
    Term guard() const {
        Context& context = general_.guard.context();
        TermMap<Term> values;
        for (const auto& [wide, narrow] : parts_) {
            if (general_.parts[wide].kind == Kind::Constant && !general_.parts[wide].name.empty())
                values[general_.parts[wide].constant] = special_.parts[narrow].constant;
        }
        for (const auto& [name, call] : general_.guard_calls) {
            Term& answer = values[context.variable(name, Elem::Bool)] = context.truth(false);
            for (const auto& [other_name, other] : special_.guard_calls) {
                if (is_same_call(general_.parts[call], special_.parts[other]))
                    answer = context.variable(other_name, Elem::Bool);
            }
        }
        return substitute(general_.guard, values);
    }

private:
    bool is_same_call(const RulePart& a, const RulePart& b) const {
        return a.callee == b.callee &&
               std::ranges::equal(a.operands, b.operands, [&](size_t left, size_t right) {
                   return parts_.contains(left) && parts_.at(left) == right;
               });
    }

    const DialectInstance& general_;
    const DialectInstance& special_;
    std::map<size_t, size_t> parts_;
};

bool adds_flag(const DialectInstance& instance, size_t before, size_t after) {
    const RulePart& a = instance.parts[before];
    const RulePart& b = instance.parts[after];
    return (b.flags & ~a.flags) != 0 ||
           !std::ranges::equal(a.operands, b.operands, [&](size_t left, size_t right) {
               return !adds_flag(instance, left, right);
           });
}

class Inspector {
public:
    // Why the instance can never fire; empty if it may.
    std::string cause_of_death(const DialectRule& rule, const DialectInstance& instance) {
        const bool keeps_shape = changes_only_flags(instance);
        if (keeps_shape && !adds_flag(instance, instance.pattern, instance.replacement))
            return "whatever it matches is its replacement already";
        if (is_impossible(instance.guard)) return "its guard never holds";
        auto& peers = earlier_[&instance.parts[instance.pattern].meaning()];
        for (const auto& [other, general] : peers) {
            Generalisation generalisation(*general, instance);
            if (generalisation.match(general->pattern, instance.pattern) &&
                is_impossible(both(instance.guard, negation(generalisation.guard()))))
                return fmt::format("the earlier rule '{}' fires wherever it would",
                                   other->heading.name);
        }
        // A rule that keeps the shape may leave a node as it is, and then does not count as firing.
        if (!keeps_shape) peers.emplace_back(&rule, &instance);
        return "";
    }

private:
    bool is_impossible(Term condition) {
        const Term truth = condition.context().truth(true);
        const Query query{condition, negation(truth), truth};
        return !guess_counterexample(query, 300) &&
               solver_.decide(query, Effort::Compiling).verdict == Verdict::Yes;
    }

    Solver solver_;
    std::map<const Meaning*, std::vector<std::pair<const DialectRule*, const DialectInstance*>>>
        earlier_;
};

}  // namespace

std::vector<Diagnostic> find_dead_rules(const DialectRuleset& ruleset) {
    std::vector<Diagnostic> dead;
    Inspector inspector;
    for (const DialectRule& rule : ruleset.rules) {
        std::vector<std::string> causes;
        causes.reserve(rule.instances.size());
        for (const DialectInstance& instance : rule.instances)
            causes.push_back(inspector.cause_of_death(rule, instance));
        if (std::ranges::count(causes, "") > 0) continue;
        dead.push_back(
            {rule.heading.where,
             fmt::format("rule '{}' can never fire: {}", rule.heading.name, causes.front()), ""});
    }
    return dead;
}

}  // namespace pleat
