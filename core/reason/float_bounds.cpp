#include "core/reason/float_bounds.h"

#include <cmath>

#include "core/reason/samples.h"

namespace pleat {
namespace {

FloatRange without_nan(FloatRange range) {
    return {range.low, range.high, false};
}

}  // namespace

Bounds FloatBoundsFinder::of_cast(Term cast) {
    const Enclosure value = of(cast.operand());
    const auto truncated = [&](Term end) {
        return pleat::cast(Elem::Index, pleat::cast(cast.elem(), end));
    };
    const Bounds numbers{truncated(value.low), truncated(value.high)};
    const Term zero = cast.context().index(0);
    const Bounds all = value.range.may_be_nan ? hull(numbers, {zero, zero}) : numbers;
    // The ends of a 64-bit type are no use as bounds.
    const auto useful = [&](Term end) {
        const Term folded = canonicalised(end);
        const bool is_far =
            folded.is(Op::Const) && facts_.interval(folded).magnitude() >= Wide{1} << 62;
        return is_far ? Term() : folded;
    };
    return {useful(all.low), useful(all.high)};
}

FloatBoundsFinder::Enclosure FloatBoundsFinder::constant(Term model, FloatRange range) {
    const auto end = [&](double value) {
        return model.context().constant(Scalar::rounded(model.elem(), value));
    };
    return {end(range.low), end(range.high), range};
}

FloatBoundsFinder::Enclosure FloatBoundsFinder::of(Term term) {
    if (const auto found = known_.find(term); found != known_.end()) return found->second;
    Enclosure result = term.height() > tallest_analysed ? constant(term, {}) : derive(term);
    // Arithmetic on an infinite end would only clutter the bound.
    const Enclosure loosest = constant(term, result.range);
    if (std::isinf(result.range.low)) result.low = loosest.low;
    if (std::isinf(result.range.high)) result.high = loosest.high;
    if (!result.range.may_be_nan && !varies_(term)) result.low = result.high = term;
    return known_[term] = result;
}

FloatBoundsFinder::Enclosure FloatBoundsFinder::derive(Term term) {
    if (term.is(Op::Const)) return constant(term, FloatRange::of(term.value()));
    if (term.is(Op::Cast)) return converted(term);
    if (term.is(Op::Declared) && keeps_constants(term)) return of(expand_declared(term));
    if (const auto choice = Select::match(term)) {
        const Enclosure a = of(choice->then);
        const Enclosure b = of(choice->otherwise);
        return {min(a.low, b.low), max(a.high, b.high), hull(a.range, b.range)};
    }
    if (term.is(Op::Sin) || term.is(Op::Cos) || term.is(Op::Tanh)) return constant(term, {-1, 1});
    if (!is_arithmetic(term.op())) return constant(term, {});
    Enclosure result = of(term.left());
    if (term.arity() == 1) return applied(term, result, result);
    for (const Term each : term.operands().subspan(1)) result = applied(term, result, of(each));
    return result;
}

FloatBoundsFinder::Enclosure FloatBoundsFinder::converted(Term cast) {
    const Elem to = cast.elem();
    if (floats.has(cast.operand().elem())) {
        const Enclosure from = of(cast.operand());
        return {pleat::cast(to, from.low), pleat::cast(to, from.high), from.range.in(to)};
    }
    const Term integer = cast.operand();
    const bool fits_index = integers.has(integer.elem()) && integer.elem() != Elem::U64;
    const Bounds from = fits_index ? of_integer_(integer) : Bounds();
    Interval values = facts_.interval(integer);
    for (const Term end : {from.low, from.high}) {
        if (end) values = hull(values, facts_.interval(end));
    }
    // A value that does not fit 64 bits stops the pipeline.
    if (from.low) values.low = std::max<Wide>(values.low, INT64_MIN);
    if (from.high) values.high = std::min<Wide>(values.high, INT64_MAX);
    Enclosure result = constant(cast, FloatRange::of(values, to));
    if (from.low) result.low = pleat::cast(to, from.low);
    if (from.high) result.high = pleat::cast(to, from.high);
    return result;
}

// The operator of `term`, over these operands.
FloatBoundsFinder::Enclosure FloatBoundsFinder::applied(Term term, const Enclosure& a,
                                                        const Enclosure& b) {
    const Op op = term.op();
    const FloatRange range = apply(op, term.elem(), a.range, b.range);
    if (apply(op, term.elem(), without_nan(a.range), without_nan(b.range)).may_be_nan)
        return constant(term, range);
    const auto at = [&](Term x, Term y) { return make(op, {x, y}); };
    switch (op) {
    case Op::Add:
    case Op::Min:
    case Op::Max: return {at(a.low, b.low), at(a.high, b.high), range};
    case Op::Sub: return {at(a.low, b.high), at(a.high, b.low), range};
    case Op::Neg: return {-a.high, -a.low, range};
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc:
    case Op::Sqrt: return {make(op, {a.low}), make(op, {a.high}), range};
    case Op::Mul:
    case Op::Div: {
        const auto times = [&](Term y) {
            const Bounds rising{at(a.low, y), at(a.high, y)};
            const Bounds falling{rising.high, rising.low};
            return b.range.low >= 0 ? rising : b.range.high <= 0 ? falling : hull(rising, falling);
        };
        const Bounds corners = hull(times(b.low), times(b.high));
        return {corners.low, corners.high, range};
    }
    default: return constant(term, range);
    }
}

}  // namespace pleat
