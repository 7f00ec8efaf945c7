#include <fmt/format.h>

#include <algorithm>

#include "core/api/access.h"

namespace pleat {

Rules::Rules(const CompiledRules& compiled, Guards guards) {
    for (const auto& [name, function] : guards) {
        if (std::ranges::count(compiled.guards, name) == 0)
            throw Error({}, fmt::format("the rule files declare no guard '{}'", name),
                        suggestion(name, compiled.guards));
    }
    for (const std::string& name : compiled.guards) {
        if (!guards[name]) throw Error(fmt::format("the guard '{}' was given no function", name));
    }
    State state{{}, compiled.operators, std::move(guards)};
    for (const CompiledRuleset* each : compiled.rulesets) state.rulesets.emplace_back(*each);
    state_ = std::make_shared<State>(std::move(state));
}

const Rules::State& Access::state(const Rules& rules) {
    static const Rules::State none;
    return rules.state_ ? *rules.state_ : none;
}

Ruleset with_additions(const Ruleset& shipped, const Rules& rules) {
    Ruleset all(shipped.name(), shipped.options(), Access::state(rules).operators);
    for (const Ruleset& each : Access::state(rules).rulesets) {
        if (each.name() == shipped.name()) all.add(each);
    }
    all.add(shipped);
    return all;
}

Ruleset Reasoner::State::with_guards(Ruleset ruleset) {
    for (const auto& [name, function] : Access::state(rules).guards) {
        if (!for_guards) for_guards = Access::borrowing(context, oracle, {});
        ruleset.set_guard(name, [&guard = function, &reasoner = *for_guards](Terms terms) {
            std::vector<Expr> arguments;
            for (const Term each : terms) arguments.push_back(Access::expr(each));
            return guard(reasoner, arguments);
        });
    }
    return ruleset;
}

Ruleset Reasoner::State::ruleset_named(std::string_view name) {
    std::vector<std::string> names;
    for (const Ruleset& each : Access::state(rules).rulesets) {
        if (each.name() == name) return with_guards(each);
        names.push_back(each.name());
    }
    throw Error({}, fmt::format("no ruleset is called '{}'", name), suggestion(name, names));
}

}  // namespace pleat
