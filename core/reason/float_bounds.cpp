#include "core/reason/float_bounds.h"

#include <cmath>

#include "core/reason/samples.h"

namespace pleat {
namespace {

// An ordinary number is no larger, and an ordinary divisor no smaller than its reciprocal.
constexpr double largest_ordinary = 0x1p32;
constexpr double largest_finite = std::numeric_limits<double>::max();

bool is_within(FloatRange range, double magnitude) {
    return !range.may_be_nan && -magnitude <= range.low && range.high <= magnitude;
}

FloatRange without_nan(FloatRange range) {
    return {range.low, range.high, false};
}

}  // namespace

Bounds FloatBoundsFinder::of_cast(Term cast) {
    const Enclosure value = of(cast.operand());
    const Bounds always = truncated(value, cast.elem());
    // The ends of a 64-bit type are no use as bounds.
    const auto useful = [&](Term end) {
        const bool is_far = end.is(Op::Const) && facts_.interval(end).magnitude() >= Wide{1} << 62;
        return is_far ? Term() : end;
    };
    if (is_within(value.range, largest_finite)) return {useful(always.low), useful(always.high)};

    FloatBoundsFinder hopeful(facts_, varies_, of_integer_);
    hopeful.supposed_ = cast.context().truth(true);
    const Bounds usually = truncated(hopeful.of(cast.operand()), cast.elem());
    const auto by_cases = [&](Term tight, Term loose) {
        return tight == loose || !useful(tight) ? useful(loose)
                                                : select(hopeful.supposed_, tight, loose);
    };
    return {by_cases(usually.low, always.low), by_cases(usually.high, always.high)};
}

Bounds FloatBoundsFinder::truncated(const Enclosure& value, Elem to) {
    const Bounds numbers{cast(Elem::Index, cast(to, value.low)),
                         cast(Elem::Index, cast(to, value.high))};
    const Term zero = like(numbers.low, 0);
    const Bounds all = value.range.may_be_nan ? hull(numbers, {zero, zero}) : numbers;
    return {canonicalised(all.low), canonicalised(all.high)};
}

// As little as will do is supposed of an operand, since an outer loop may change a larger one.
FloatBoundsFinder::Enclosure FloatBoundsFinder::of_operand(Term parent, size_t position) {
    const Term operand = parent.operands()[position];
    if (!supposed_ || varies_(operand)) return of(operand);
    if (parent.is(Op::Div) && position == 1) return supposed_ordinary(operand, Role::Divisor);
    const bool is_factor = (parent.is(Op::Mul) || parent.is(Op::Div)) && varies_(parent);
    return is_factor ? supposed_ordinary(operand, Role::Operand) : of(operand);
}

FloatBoundsFinder::Enclosure FloatBoundsFinder::supposed_ordinary(Term term, Role role) {
    FloatRange range = term.is(Op::Var) ? FloatRange() : of(term).range;
    const auto number = [&](double value) {
        return term.context().constant(Scalar::rounded(term.elem(), value));
    };
    const Term magnitude = make(Op::Abs, {term});
    if (!is_within(range, role == Role::Divisor ? largest_finite : largest_ordinary) &&
        !term.is(Op::Const)) {
        supposed_ = both(supposed_, magnitude <= number(largest_ordinary));
        range = meet(range, {-largest_ordinary, largest_ordinary, false});
    }
    if (range.may_be_nan || range.high < range.low) return constant(term, {});
    const bool must_avoid_zero = role == Role::Divisor && !term.is(Op::Const) &&
                                 range.low < 1 / largest_ordinary &&
                                 -1 / largest_ordinary < range.high;
    if (must_avoid_zero) supposed_ = both(supposed_, number(1 / largest_ordinary) <= magnitude);
    return {term, term, range, must_avoid_zero};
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
    if (supposed_ && term.is(Op::Var) && !varies_(term))
        return supposed_ordinary(term, Role::Operand);
    if (term.is(Op::Declared) && keeps_constants(term)) return of(expand_declared(term));
    if (const auto choice = Select::match(term)) {
        const Enclosure a = of(choice->then);
        const Enclosure b = of(choice->otherwise);
        return {min(a.low, b.low), max(a.high, b.high), hull(a.range, b.range)};
    }
    if (term.is(Op::Sin) || term.is(Op::Cos) || term.is(Op::Tanh)) return constant(term, {-1, 1});
    if (!is_arithmetic(term.op())) return constant(term, {});
    Enclosure result = of_operand(term, 0);
    if (term.arity() == 1) return applied(term, result, result);
    for (size_t i = 1; i < term.arity(); i++) result = applied(term, result, of_operand(term, i));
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
    const auto range_for = [&](FloatRange left, FloatRange right) {
        if (!b.is_far_from_zero) return apply(op, term.elem(), left, right);
        const auto over = [&](double divisor) {
            return apply(op, term.elem(), left, {divisor, divisor, false});
        };
        const FloatRange zero{0, 0, false};
        return hull(hull(over(1 / largest_ordinary), zero),
                    right.low < 0 ? over(-1 / largest_ordinary) : zero);
    };
    const FloatRange range = range_for(a.range, b.range);
    if (range_for(without_nan(a.range), without_nan(b.range)).may_be_nan)
        return constant(term, range);
    const auto at = [&](Term x, Term y) { return make(op, {x, y}); };
    switch (op) {
    case Op::Add:
    case Op::Min:
    case Op::Max: return {at(a.low, b.low), at(a.high, b.high), range};
    case Op::Sub: return {at(a.low, b.high), at(a.high, b.low), range};
    case Op::Neg: return {-a.high, -a.low, range};
    case Op::Abs: {
        const Term zero = constant(term, {0, 0, false}).low;
        return {max(max(a.low, -a.high), zero), max(a.high, -a.low), range};
    }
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
