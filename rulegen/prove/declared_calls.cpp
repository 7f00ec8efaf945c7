#include "rulegen/prove/declared_calls.h"

#include <algorithm>

#include "core/rules/pattern.h"
#include "core/syntax/print.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"
#include "core/term/views.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

// It is named by the call, which is how a counterexample shows it. The marks tell apart calls that
// differ only in types, and are not shown.
Term variable_for(Term call, size_t number) {
    return call.context().variable(expression_text(call) + std::string(number + 1, '\''),
                                   call.type());
}

// Whether no operator can tell the two apart. Floats have two zeros, and NaN equals nothing.
Term are_alike(Term a, Term b) {
    if (!floats.has(a.elem())) return eq(a, b);
    const Elem bits = a.elem() == Elem::F32 ? Elem::U32 : Elem::U64;
    return eq(a.context().make(Op::ToBits, bits, {a}), a.context().make(Op::ToBits, bits, {b}));
}

}  // namespace

RuleInstance with_constructors_assumed(RuleInstance instance) {
    Context& context = instance.pattern.context();
    TermMap<Term> results;
    Term claims = context.truth(true);
    const auto assumed = [&](Term call) {
        if (!is_constructed(call)) return call;
        const auto [entry, is_new] = results.try_emplace(call, variable_for(call, results.size()));
        const Term result = entry->second;
        if (!is_new) return result;
        const Term claim = transform(definition_of(call).value().claim, Op::Declared,
                                     [&](Term each) { return each == call ? result : each; });
        claims = both(claims, context.make(Op::Known, Elem::Bool, {claim}));
        return result;
    };
    instance.replacement = transform(instance.replacement, Op::Declared, assumed);
    instance.guard = transform(instance.guard, Op::Declared, assumed);
    instance.guard = both(instance.guard, claims);
    return instance;
}

Query with_opaque_calls_abstracted(Query query) {
    Context& context = query.left.context();
    const Term whole = list(context, std::array{query.hypothesis, query.left, query.right});
    // A claim can only call operators that were declared before its own, so this ends.
    std::vector<Term> calls = find_all(whole, Op::Declared);
    TermSet seen(calls.begin(), calls.end());
    for (size_t i = 0; i < calls.size(); i++) {
        const Term call = calls[i];
        const Definition known = definition_of(call).value();
        const Term claim = known.undefined ? either(known.undefined, known.claim) : known.claim;
        query.hypothesis = both(query.hypothesis, claim);
        for (const Term each : find_all(claim, Op::Declared)) {
            if (seen.insert(each).second) calls.push_back(each);
        }
        for (const Term other : Terms(calls).first(i)) {
            if (other.symbol() != call.symbol() || other.type() != call.type() ||
                !std::ranges::equal(other.operands(), call.operands(), {}, &Term::type,
                                    &Term::type))
                continue;
            Term alike = context.truth(true);
            for (size_t j = 0; j < call.arity(); j++)
                alike = both(alike, are_alike(call[j], other[j]));
            query.hypothesis = both(query.hypothesis, implies(alike, are_alike(call, other)));
        }
    }
    TermMap<Term> results;
    for (Term* each : {&query.hypothesis, &query.left, &query.right}) {
        *each = transform(*each, Op::Declared, [&](Term call) {
            return results.try_emplace(call, variable_for(call, results.size())).first->second;
        });
    }
    return query;
}

Term is_undefined(Term term, Term lane) {
    Term any = term.context().truth(false);
    for (const Term call : find_all(term, Op::Declared)) {
        // A constant is computed by the definition alone, and no call is left of it.
        const Term condition =
            is_constant_pattern(call) ? Term() : definition_of(call).value().undefined;
        if (condition) any = either(any, lane_of(plain(condition), lane));
    }
    return any;
}

}  // namespace pleat
