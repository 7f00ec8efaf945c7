#include <fmt/format.h>

#include <algorithm>

#include "core/api/access.h"

namespace pleat {
namespace {

template <typename Functions>
void require_one_each(Functions& given, const std::vector<std::string>& declared,
                      std::string_view kind) {
    for (const auto& [name, function] : given) {
        if (std::ranges::count(declared, name) == 0)
            throw Error({}, fmt::format("the rule files declare no {} '{}'", kind, name),
                        suggestion(name, declared));
    }
    for (const std::string& name : declared) {
        if (!given[name]) throw Error(fmt::format("the {} '{}' was given no function", kind, name));
    }
}

}  // namespace

Rules::Rules(const CompiledRules& compiled, Guards guards, Constructors constructors) {
    require_one_each(guards, compiled.guards, "guard");
    require_one_each(constructors, compiled.constructors, "constructor");
    State state{{}, compiled.operators, std::move(guards), std::move(constructors)};
    for (const CompiledRuleset* each : compiled.rulesets) state.rulesets.emplace_back(*each);
    state_ = std::make_shared<State>(std::move(state));
}

const Rules::State& Access::state(const Rules& rules) {
    static const Rules::State none;
    return rules.state_ ? *rules.state_ : none;
}

Ruleset with_additions(const Ruleset& shipped, const Rules& rules) {
    Ruleset all(shipped.name(), shipped.options(), Access::state(rules).operators);
    all.add(joined(Access::state(rules).rulesets, shipped));
    return all;
}

Ruleset Reasoner::State::with_guards(Ruleset ruleset) {
    const auto& own = Access::state(rules);
    if (!for_guards && !(own.guards.empty() && own.constructors.empty()))
        for_guards = Access::borrowing(context, oracle, {});
    for (const auto& [name, function] : own.guards) {
        ruleset.set_guard(name, [&guard = function, &reasoner = *for_guards](Terms terms) {
            return guard(reasoner, expressions_of(terms));
        });
    }
    for (const auto& entry : own.constructors) {
        ruleset.set_constructor(entry.first, [&entry, &reasoner = *for_guards](Terms terms) {
            const std::optional<Expr> made = entry.second(reasoner, expressions_of(terms));
            return made ? checked(*made, terms.front().context(), scalars, entry.first) : Term();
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
