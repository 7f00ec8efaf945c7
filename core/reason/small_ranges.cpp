#include "core/reason/small_ranges.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>

#include "core/support/budget.h"

namespace pleat {
namespace {

constexpr int largest_claim = 64;
constexpr Wide most_points = 1024;

// The points within the ranges of some variables, one at a time.
class Box {
public:
    // False unless the term is `index` arithmetic on variables with few values.
    bool include(Term term, Facts& facts) {
        if (term.type() != Elem::Index) return false;
        if (term.is(Op::Const) || std::ranges::count(axes_, term, &Axis::variable) > 0) return true;
        if (!term.is(Op::Var)) {
            return is_lanewise(term.op()) && info(term.op()).typing == Typing::Same &&
                   std::ranges::all_of(term.operands(),
                                       [&](Term each) { return include(each, facts); });
        }
        const Interval range = facts.interval(term);
        if (range.magnitude() > INT32_MAX) return false;
        axes_.push_back({term, range, range.low});
        points_ *= range.high - range.low + 1;
        return points_ <= most_points;
    }

    // Empty on an overflow.
    std::optional<Scalar> value_of(Term term) const {
        if (term.is(Op::Const)) return term.value();
        if (term.is(Op::Var))
            return Scalar::wrapped(Elem::Index,
                                   std::ranges::find(axes_, term, &Axis::variable)->value);
        boost::container::small_vector<Scalar, 4> operands;
        for (const Term operand : term.operands()) {
            const std::optional<Scalar> value = value_of(operand);
            if (!value) return std::nullopt;
            operands.push_back(*value);
        }
        return compute(term.op(), Elem::Index, {operands.data(), operands.size()});
    }

    // False after the last point.
    bool advance() {
        for (Axis& axis : axes_) {
            if (++axis.value <= axis.range.high) return true;
            axis.value = axis.range.low;
        }
        return false;
    }

private:
    struct Axis {
        Term variable;
        Interval range;
        Wide value;
    };

    boost::container::small_vector<Axis, 4> axes_;
    Wide points_ = 1;
};

}  // namespace

bool holds_at_every_point(Op comparison, Term a, Term b, Facts& facts) {
    constexpr OpMask inexact =
        bit(Op::Div) | bit(Op::Mod) | bit(Op::TDiv) | bit(Op::TRem) | bit(Op::Mul);
    Budget& budget = a.context().budget();
    Box box;
    if (a.size() + b.size() > largest_claim || !(a.contains(inexact) || b.contains(inexact)) ||
        !budget.allows_proofs() || !box.include(a, facts) || !box.include(b, facts))
        return false;
    do {
        budget.spend();
        const std::optional<Scalar> left = box.value_of(a);
        const std::optional<Scalar> right = box.value_of(b);
        if (!left || !right || apply(comparison, *left, *right) != Scalar::truth(true))
            return false;
    } while (box.advance());
    return true;
}

}  // namespace pleat
