// Treats floats as real numbers, in the values that are stored. What decides where memory is
// touched stays exact, since regions and bounds checks were worked out from its exact value.
#include <algorithm>

#include "core/compile/pass_rewriter.h"
#include "passes/analysis/entry.h"
#include "passes/flat/approximations.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// All that goes into a position, a predicate, a condition, a range or a size.
TermSet deciding_terms(Term body) {
    std::vector<Term> open;
    std::unordered_multimap<Term, Term> values;
    for (const Term each : post_order(body)) {
        if (const auto named = Let::match(each)) {
            values.emplace(named->variable, named->value);
        } else if (const auto read = Load::match(each)) {
            open.insert(open.end(), {read->position, read->predicate});
        } else if (const auto write = Store::match(each)) {
            open.insert(open.end(), {write->position, write->predicate});
        } else if (is_statement(each)) {
            std::ranges::copy(own_expressions(each), std::back_inserter(open));
        }
    }
    TermSet found;
    while (!open.empty()) {
        const Term next = open.back();
        open.pop_back();
        if (!found.insert(next).second) continue;
        open.insert(open.end(), next.operands().begin(), next.operands().end());
        for (auto [each, end] = values.equal_range(next); each != end; ++each)
            open.push_back(each->second);
    }
    return found;
}

}  // namespace

void fast_math(Compilation& compilation, Ruleset rules) {
    if (compilation.floats == FloatModel::Exact) return;
    Term& body = compilation.pipeline.body;
    body = canonicalised(expand_declared(body));
    const TermSet exact = deciding_terms(body);

    rules.set_guard("machine.has_fma", [&](Terms) { return compilation.target.has_fma; });
    PassRewriter rewriter(compilation, rules);
    rewriter.filter([&](Term before, Term) { return !exact.contains(before); });
    body = transform(
        rewriter(body), [&](Term each) { return !exact.contains(each); },
        [&](Term each) { return approximated(each, compilation.target); });
}

}  // namespace pleat
