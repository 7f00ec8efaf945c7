// Orients rules by polynomial weights that Z3 finds. docs/proofs.md gives the order, and why the
// built-in canonicalisation never makes a term heavier.
#pragma once

#include "core/rules/rule.h"
#include "rulegen/prove/proof_cache.h"

namespace pleat {

// One typing of a rule, in canonical form.
struct Rewrite {
    const Rule* rule;
    const RuleInstance* instance;
    Term pattern;
    Term replacement;
    std::vector<Symbol> atoms;  // Variables that match one atom of a sum.
};

// Again and again, finds weights under which no rewrite gains and some lose, and removes those.
// Gives the rest. All are about expressions, or all about statements.
std::vector<Rewrite> remove_lighter(std::vector<Rewrite> rewrites, Collect collect,
                                    const ProofCache& cache);

// A small group of the rewrites that cannot all lose weight together.
std::vector<Rewrite> conflicting(const std::vector<Rewrite>& rewrites, Collect collect);

}  // namespace pleat
