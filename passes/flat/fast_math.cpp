// Treats floats as real numbers, in the values that are stored. What decides where memory is
// touched stays exact, since regions and bounds checks were worked out from its exact value.
#include <algorithm>

#include "core/compile/pass_rewriter.h"
#include "passes/analysis/entry.h"
#include "passes/flat/approximations.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int64_t shortest_vectorised = 64;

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

// Whether the term is the least, or the greatest, of the total and other values.
bool extends(Term term, Term total) {
    const auto is_link = [&](Term each) { return each.is(term.op()); };
    const auto takes_total = [&](Term link) {
        return std::ranges::count(link.operands(), total) > 0;
    };
    return (term.is(Op::Min) || term.is(Op::Max)) &&
           std::ranges::any_of(post_order(term, is_link), takes_total);
}

// The totals of long scalar loops that only find an extreme. LLVM vectorises those if they keep the
// exact `min` or `max`, which gives the same in any order.
std::vector<Term> running_extremes(Term body) {
    std::vector<Term> totals;
    for (const Term each : find_all(body, Op::For)) {
        const Loop loop = Loop::of(each);
        const std::optional<Store> store = Store::match(loop.body);
        if (!store || loop.attributes.arity() > 0 || store->value.type().is_vector() ||
            uses(store->position, loop.variable) ||
            constant_extent(loop.range).value_or(INT64_MAX) < shortest_vectorised)
            continue;
        const Term total = Load{store->array, store->position, store->predicate}.term();
        if (extends(store->value, total)) totals.push_back(total);
    }
    return totals;
}

}  // namespace

void fast_math(Compilation& compilation, Ruleset rules) {
    if (compilation.floats == FloatModel::Exact) return;
    Term& body = compilation.pipeline.body;
    body = canonicalised(expand_declared(body));
    const TermSet exact = deciding_terms(body);

    rules.set_guard("machine.has_fma", [&](Terms) { return compilation.target.has_fma; });
    PassRewriter rewriter(compilation, rules);
    rewriter.filter([&, totals = running_extremes(body)](Term before, Term) {
        const auto is_extended = [&](Term total) { return extends(before, total); };
        return !exact.contains(before) && std::ranges::none_of(totals, is_extended);
    });
    body = transform(
        rewriter(body), [&](Term each) { return !exact.contains(each); },
        [&](Term each) { return approximated(each, compilation.target); });
}

}  // namespace pleat
