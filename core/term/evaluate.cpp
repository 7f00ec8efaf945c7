#include "core/term/evaluate.h"

#include "core/term/views.h"

#include "core/term/build.h"

namespace pleat {

std::optional<Scalar> evaluate(Term term, const TermMap<Scalar>& variables, int lane) {
    const Term scalar = lane_of(expand_declared(term), term.context().index(lane));
    TermMap<Scalar> values;
    for (const auto& [variable, value] : variables) values[lane_of(variable, {})] = value;
    std::vector<Scalar> operands;
    for (const Term each : post_order(scalar, [&](Term t) { return !values.contains(t); })) {
        operands.clear();
        for (const Term operand : each.operands()) operands.push_back(values.at(operand));
        std::optional<Scalar> value;
        if (each.is(Op::Const)) value = each.value();
        if (is_lanewise(each.op())) value = compute(each.op(), each.elem(), operands);
        if (!value) return std::nullopt;
        values[each] = *value;
    }
    return values.at(scalar);
}

Term lane_of(Term term, Term lane) {
    const auto is_vector = [](Term each) { return each.type().is_vector(); };
    return transform(term, is_vector, [&](Term each) {
        if (const auto broadcast = Broadcast::match(each)) return broadcast->value;
        if (const auto ramp = Ramp::match(each))
            return ramp->base + ramp->stride * cast(each.elem(), lane);
        return each.context().make(each.op(), each.elem(), each.operands(), each.payload());
    });
}

}  // namespace pleat
