#include "core/compile/simplify.h"

#include "core/rules/rule.h"
#include "shipped.h"

namespace pleat {

// None is ever destroyed, so that a host may still use Pleat while it exits.

const Ruleset& simplifier_rules() {
    static const Ruleset& rules = *new Ruleset(shipped::simplify_rules());
    return rules;
}

const Ruleset& statement_simplifier_rules() {
    static const Ruleset& rules = *[] {
        auto* both = new Ruleset(simplifier_rules());
        both->add(Ruleset(shipped::statements_rules()));
        return both;
    }();
    return rules;
}

const Ruleset& array_rules() {
    static const Ruleset& rules = *new Ruleset(shipped::arrays_rules());
    return rules;
}

const Ruleset& discharge_rules() {
    static const Ruleset& rules = *new Ruleset(shipped::discharge_rules());
    return rules;
}

void declare_operators(Context& context, const Ruleset& rules) {
    if (!rules.operators().empty())
        read_rules(context,
                   {make_source("<operators of " + rules.name() + ">", rules.operators())});
}

std::vector<const CompiledRuleset*> shipped_rulesets() {
    return shipped::all_rulesets();
}

}  // namespace pleat
