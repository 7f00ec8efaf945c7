#include "rulegen/prove/promises.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/rules/pattern.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/variables.h"

namespace pleat {
namespace {

struct Monoid {
    Term function;
    Term neutral;

    // Null unless the function is arithmetic on two scalars.
    Term combined(Term left, Term right) const {
        const auto lambda = Lambda::match(function);
        if (!lambda || lambda->parameters.size() != 2 || lambda->body.contains(Op::Map) ||
            rank_of(neutral) > 0)
            return {};
        return substitute(lambda->body,
                          {{lambda->parameters.front(), left}, {lambda->parameters.back(), right}});
    }
};

std::vector<Monoid> monoids_in(Term side) {
    std::vector<Monoid> found;
    for (const Term each : post_order(plain(side))) {
        if (!each.is(Op::Reduce) && !each.is(Op::Scan) && !each.is(Op::Hist)) continue;
        const Terms operands = each.operands();
        for (const Term neutral : operands[position_of(Op::Reduce, "neutral")].operands())
            found.push_back({operands[position_of(Op::Reduce, "function")], neutral});
    }
    return found;
}

// A variable in a function of the pattern may mention its parameters, which the solver cannot see.
bool hides_parameters(Term term, const RuleInstance& instance) {
    const PatternVariables variables(instance);
    for (const Term function : find_all(instance.pattern, Op::Lambda)) {
        const Lambda lambda = Lambda::of(function);
        for (const Term variable : find_all(lambda.body, Op::Var)) {
            const auto may_use = [&](Term each) { return variables.may_use(variable, each); };
            if (std::ranges::count(lambda.parameters, variable) == 0 && uses(term, variable) &&
                !is_constant_pattern(variable) && std::ranges::any_of(lambda.parameters, may_use))
                return true;
        }
    }
    return false;
}

}  // namespace

std::optional<BrokenPromise> broken_promise(const RuleInstance& instance, Solver& solver) {
    Context& context = instance.pattern.context();
    const PatternVariables variables(instance);
    Term guard = context.truth(true);
    for (const Term each : variables.conditions()) {
        if (!each.contains(Op::Length)) guard = both(guard, plain(each));
    }
    const std::vector<Monoid> promised = monoids_in(instance.pattern);
    for (const Monoid& made : monoids_in(instance.replacement)) {
        const auto operand = [&](const char* name) {
            return context.variable(name, made.neutral.elem());
        };
        const Term x = operand("x'");
        const Term y = operand("y'");
        const Term z = operand("z'");
        const Term once = made.combined(x, y);
        const auto has_function = [&](const Monoid& other) {
            return other.function == made.function ||
                   (once && other.neutral.type() == x.type() && other.combined(x, y) == once &&
                    !hides_parameters(once, instance));
        };
        const auto is_the_same = [&](const Monoid& other) {
            return has_function(other) && other.neutral == made.neutral;
        };
        if (std::ranges::any_of(promised, is_the_same)) continue;
        if (!once || hides_parameters(once, instance) || made.neutral.contains(Op::Map))
            return BrokenPromise{
                "the replacement makes a promise that the pattern does not: that a function is "
                "associative and its first value neutral",
                false};

        std::vector<std::pair<Query, std::string_view>> laws{
            {{guard, made.combined(made.neutral, x), x}, "a first value that is not neutral"},
            {{guard, made.combined(x, made.neutral), x}, "a first value that is not neutral"}};
        if (std::ranges::none_of(promised, has_function)) {
            laws.push_back({{guard, made.combined(once, z), made.combined(x, made.combined(y, z))},
                            "a function that is not associative"});
        }
        for (const auto& [query, fault] : laws) {
            const Answer answer = solver.decide(query, Effort::Proving);
            if (answer.verdict == Verdict::Yes) continue;
            std::string values = to_string(answer.counterexample);
            std::erase(values, '\'');
            if (answer.verdict == Verdict::No)
                return BrokenPromise{
                    fmt::format("the replacement combines with {}, as at {}", fault, values), true};
            return BrokenPromise{fmt::format("the replacement may combine with {}", fault), false};
        }
    }
    return std::nullopt;
}

}  // namespace pleat
