#include "core/compile/simplify.h"

#include "shipped.h"

namespace pleat {

const Ruleset& simplifier_rules() {
    static const Ruleset rules(shipped::simplify_rules());
    return rules;
}

const Ruleset& statement_simplifier_rules() {
    static const Ruleset rules = [] {
        Ruleset both = simplifier_rules();
        both.add(Ruleset(shipped::statements_rules()));
        return both;
    }();
    return rules;
}

const Ruleset& array_rules() {
    static const Ruleset rules(shipped::arrays_rules());
    return rules;
}

const Ruleset& discharge_rules() {
    static const Ruleset rules(shipped::discharge_rules());
    return rules;
}

std::vector<const CompiledRuleset*> shipped_rulesets() {
    return shipped::all_rulesets();
}

}  // namespace pleat
