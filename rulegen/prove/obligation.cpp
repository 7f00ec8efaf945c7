#include "rulegen/prove/obligation.h"

#include "core/rules/pattern.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/array_obligation.h"
#include "rulegen/prove/declared_calls.h"
#include "rulegen/prove/lanes.h"
#include "rulegen/prove/statement_obligation.h"

namespace pleat {
namespace {

// A value that is not this one.
Term other_than(Term value) {
    return value.elem() == Elem::Bool ? negation(value) : cast(value.elem(), eq(value, 0));
}

Query value_obligation(const RuleInstance& instance) {
    Context& context = instance.pattern.context();
    Term hypothesis = plain(instance.guard);
    for (const Term lemma : instance.lemmas) hypothesis = both(hypothesis, plain(lemma));
    const Term left = plain(instance.pattern);
    const Term right = plain(instance.replacement);
    if (!left.type().is_vector()) return {hypothesis, left, right};

    // These names cannot be written in a rule.
    const Term lane = context.variable("lane'");
    const Term lanes = context.variable("lanes'");
    // The conjunction is scalar even where `known` asks about a vector.
    hypothesis = transform(hypothesis, nullptr, [&](Term each) {
        return each.type().is_vector() ? lane_of(each, lane) : each;
    });
    const Term in_range = both(is_below(lane, lanes), both(2 <= lanes, lanes <= max_lanes));
    hypothesis = both(hypothesis, both(in_range, has_lanes(left, lanes)));
    const Term keeps_lanes = both(has_lanes(right, lanes), has_lanes(instance.guard, lanes));
    const Term left_lane = lane_of(left, lane);
    // With other lanes than the pattern's, the replacement counts as a different value.
    return {hypothesis, left_lane,
            select(keeps_lanes, lane_of(right, lane), other_than(left_lane))};
}

// Where the pattern is undefined anything will do, and elsewhere the replacement must be defined.
Query refinement(const RuleInstance& instance) {
    Query query = value_obligation(instance);
    if (!is_partial(instance.pattern) && !is_partial(instance.replacement)) return query;
    Context& context = instance.pattern.context();
    const Term lane = context.variable("lane'");
    const Term fails = replacement_is_undefined(context);
    // A call that collection cancels is not in the term that is matched.
    const Term excuse = is_undefined(canonical_pattern(instance.pattern, Collect::Yes), lane);
    query.hypothesis = both(both(query.hypothesis, negation(excuse)),
                            eq(fails, is_undefined(instance.replacement, lane)));
    query.right = select(fails, other_than(query.left), query.right);
    return query;
}

}  // namespace

Term plain(Term term) {
    return expand_declared(transform(term, nullptr, [](Term each) {
        return each.is(Op::Fold) || asks_for_certainty(each) ? each.operand() : each;
    }));
}

Term replacement_is_undefined(Context& context) {
    return context.variable("undefined'", Elem::Bool);
}

Query obligation(const RuleInstance& written) {
    const RuleInstance instance = with_constructors_assumed(written);
    return with_opaque_calls_abstracted(is_about_effects(instance) ? statement_obligation(instance)
                                        : instance.is_about_arrays() ? array_obligation(instance)
                                                                     : refinement(instance));
}

}  // namespace pleat
