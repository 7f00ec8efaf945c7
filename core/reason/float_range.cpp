// Rounding never reverses an order, so an operator that is monotonic over the reals takes its
// extremes at the ends of its operands' ranges, computed in the type itself.
#include "core/reason/float_range.h"

#include <cmath>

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
