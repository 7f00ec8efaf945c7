// The shipped rules.
#pragma once

#include "core/rewrite/rewriter.h"

namespace pleat {

// The rules of `rules/simplify`, which are about expressions.
const Ruleset& simplifier_rules();

// Those, and the rules of `rules/statements`.
const Ruleset& statement_simplifier_rules();

// The rules of `rules/arrays`.
const Ruleset& array_rules();

// Removes the checks that the oracle proves.
const Ruleset& discharge_rules();

// Makes the `op`s of a ruleset known to a context. Whoever owns the context does so once.
void declare_operators(Context& context, const Ruleset& rules = simplifier_rules());

// Every compiled ruleset, by the name that its files give it.
std::vector<const CompiledRuleset*> shipped_rulesets();

}  // namespace pleat
