// Rounding never reverses an order, so an operator that is monotonic over the reals takes its
// extremes at the ends of its operands' ranges, computed in the type itself.
#include "core/reason/float_range.h"

#include <algorithm>
#include <cmath>

#include "core/term/views.h"

namespace pleat {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

bool has_zero(FloatRange a) {
    return a.low <= 0 && 0 <= a.high;
}
bool is_finite(FloatRange a) {
    return -infinity < a.low && a.high < infinity;
}

FloatRange at_corners(Op op, Elem elem, FloatRange a, FloatRange b) {
    FloatRange result{infinity, -infinity, a.may_be_nan || b.may_be_nan};
    for (const double x : {a.low, a.high}) {
        for (const double y : {b.low, b.high}) {
            const double value =
                apply(op, Scalar::rounded(elem, x), Scalar::rounded(elem, y))->real();
            if (std::isnan(value)) return {};
            result.low = std::min(result.low, value);
            result.high = std::max(result.high, value);
        }
    }
    return result;
}

// An order holds of no NaN, and bounds each side by the other.
FloatRange range_where(Term condition, Term value,
                       const std::function<FloatRange(Term)>& range_of) {
    const FloatRange range = range_of(value);
    if (!condition.is(Op::Lt) && !condition.is(Op::Le)) return range;
    if (value == condition.left())
        return meet(range, {.high = range_of(condition.right()).high, .may_be_nan = false});
    if (value == condition.right())
        return meet(range, {.low = range_of(condition.left()).low, .may_be_nan = false});
    return range;
}

}  // namespace

FloatRange FloatRange::of(Scalar value) {
    return std::isnan(value.real()) ? FloatRange() : FloatRange{value.real(), value.real(), false};
}

FloatRange FloatRange::of(Interval range, Elem to) {
    const auto end = [&](Wide value, double beyond) {
        if (value < INT64_MIN || value > UINT64_MAX) return beyond;
        return convert(Scalar::wrapped(value < 0 ? Elem::I64 : Elem::U64, value), to)->real();
    };
    return {end(range.low, -infinity), end(range.high, infinity), false};
}

FloatRange FloatRange::in(Elem to) const {
    return {Scalar::rounded(to, low).real(), Scalar::rounded(to, high).real(), may_be_nan};
}

Interval FloatRange::truncated(Elem to) const {
    const auto end = [&](double value) {
        return convert(Scalar::rounded(Elem::F64, value), to)->integer();
    };
    const Interval range{end(low), end(high)};
    return may_be_nan ? hull(range, Interval::point(0)) : range;
}

FloatRange hull(FloatRange a, FloatRange b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

FloatRange apply(Op op, Elem elem, FloatRange a, FloatRange b) {
    constexpr FloatRange unused{0, 0, false};
    switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Min:
    case Op::Max: return at_corners(op, elem, a, b);
    case Op::Mul:
        return (has_zero(a) && !is_finite(b)) || (has_zero(b) && !is_finite(a))
                   ? FloatRange()
                   : at_corners(op, elem, a, b);
    case Op::Div: return has_zero(b) ? FloatRange() : at_corners(op, elem, a, b);
    case Op::Neg:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return at_corners(op, elem, a, unused);
    case Op::Abs: return {std::max({0.0, a.low, -a.high}), std::max(-a.low, a.high), a.may_be_nan};
    case Op::Sqrt:
        return at_corners(op, elem,
                          {std::max(a.low, 0.0), std::max(a.high, 0.0), a.may_be_nan || a.low < 0},
                          unused);
    default: return {};
    }
}

FloatRange meet(FloatRange a, FloatRange b) {
    return {std::max(a.low, b.low), std::min(a.high, b.high), a.may_be_nan && b.may_be_nan};
}

FloatRange range_from_operands(Term term, const std::function<FloatRange(Term)>& range_of) {
    const Elem elem = term.elem();
    if (const auto choice = Select::match(term))
        return hull(range_where(choice->condition, choice->then, range_of),
                    range_of(choice->otherwise));
    if (term.is(Op::Fma)) {
        // The product is not rounded, so finite operands give no NaN.
        const auto is_number = [&](Term each) {
            const FloatRange range = range_of(each);
            return is_finite(range) && !range.may_be_nan;
        };
        return {.may_be_nan = !std::ranges::all_of(term.operands(), is_number)};
    }
    if (term.is(Op::Broadcast)) return range_of(Broadcast::of(term).value);
    if (term.is(Op::Cast)) return range_of(term.operand()).in(elem);
    if (info(term.op()).typing != Typing::Same || term.arity() > 2) return {};
    const FloatRange left = range_of(term.left());
    if (term.arity() == 1) return apply(term.op(), elem, left);
    if (!term.is(Op::Mul) || term.left() != term.right())
        return apply(term.op(), elem, left, range_of(term.right()));
    const auto square = [&](double value) {
        return apply(Op::Mul, Scalar::rounded(elem, value), Scalar::rounded(elem, value))->real();
    };
    const auto [low, high, may_be_nan] = apply(Op::Abs, elem, left);
    return {square(low), square(high), may_be_nan};
}

std::optional<bool> compare(Op comparison, FloatRange a, FloatRange b) {
    const bool is_ordered = !a.may_be_nan && !b.may_be_nan;
    if (comparison == Op::Lt || comparison == Op::Le) {
        const bool is_strict = comparison == Op::Lt;
        if (is_strict ? a.low >= b.high : a.low > b.high) return false;
        if (is_ordered && (is_strict ? a.high < b.low : a.high <= b.low)) return true;
        return std::nullopt;
    }
    if (a.high < b.low || b.high < a.low) return comparison == Op::Ne;
    if (is_ordered && a.low == b.high && a.high == b.low) return comparison == Op::Eq;
    return std::nullopt;
}

}  // namespace pleat
