#include "core/logic/folding.h"

#include "core/term/views.h"

namespace pleat {

Term folded(Term term) {
    if (const auto choice = Select::match(term); choice && choice->condition.is(Op::Const))
        return choice->condition.is_constant(1) ? choice->then : choice->otherwise;
    if (!is_lanewise(term.op()) || is_transcendental(term.op())) return term;
    std::vector<Scalar> values;
    for (const Term each : term.operands()) {
        if (!each.is(Op::Const)) return term;
        values.push_back(each.value());
    }
    const std::optional<Scalar> value = compute(term.op(), term.elem(), values);
    return value ? term.context().constant(*value) : term;
}

}  // namespace pleat
