// As check.h, for a ruleset in a dialect.
#pragma once

#include "core/dialect/dialect.h"
#include "rulegen/prove/proof_cache.h"

namespace pleat {

std::vector<Diagnostic> check_termination(const DialectRuleset& ruleset, const ProofCache& cache);

std::vector<Diagnostic> find_dead_rules(const DialectRuleset& ruleset);

// Whether the two sides differ in flags alone.
bool changes_only_flags(const DialectInstance& instance);

}  // namespace pleat
