#include "core/compile/steps.h"

#include <map>

#include "core/compile/pass.h"
#include "core/compile/simplify.h"
#include "core/rules/additions.h"

namespace pleat {

const Ruleset& step_rules(std::string_view name) {
    // Never destroyed, so that a host may still use Pleat while it exits.
    static const auto& steps = *[] {
        auto* all = new std::map<std::string_view, Ruleset>;
        for (const CompiledRuleset* each : shipped_rulesets()) {
            if (is_step(each->name)) all->emplace(each->name, *each);
        }
        return all;
    }();
    return steps.at(name);
}

Term rewritten_once(const Ruleset& rules, Term node) {
    Oracle oracle;
    Match match(node.context(), rules, oracle);
    return rules.try_rules(match, node) ? match.result() : Term();
}

Term rewritten_once(Compilation& compilation, const Ruleset& rules, Term node) {
    const auto& observer = compilation.observer();
    Match match(node.context(), rules, compilation.oracle);
    match.watch(observer != nullptr);
    if (!rules.try_rules(match, node)) return {};
    if (observer) observer({match.rule(), node, match.result(), match.take_bindings()});
    return match.result();
}

}  // namespace pleat
