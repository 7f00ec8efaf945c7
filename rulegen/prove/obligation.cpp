#include "rulegen/prove/obligation.h"

#include "core/term/build.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/array_obligation.h"
#include "rulegen/prove/statement_obligation.h"

namespace pleat {
namespace {

// Whether each ramp and broadcast in the term has this many lanes.
Term has_lanes(Term term, Term lanes) {
    Term all = term.context().truth(true);
    for (const Op op : {Op::Ramp, Op::Broadcast}) {
        for (const Term each : find_all(term, op)) all = both(all, eq(plain(each.last()), lanes));
    }
    return all;
}

}  // namespace

Term plain(Term term) {
    return expand_declared(transform(term, nullptr, [](Term each) {
        return each.is(Op::Fold) || asks_for_certainty(each) ? each.operand() : each;
    }));
}

Query obligation(const RuleInstance& instance) {
    if (is_about_effects(instance)) return statement_obligation(instance);
    if (instance.is_about_arrays()) return array_obligation(instance);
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
    const Term different =
        left.elem() == Elem::Bool ? negation(left_lane) : cast(left.elem(), eq(left_lane, 0));
    return {hypothesis, left_lane, select(keeps_lanes, lane_of(right, lane), different)};
}

}  // namespace pleat
