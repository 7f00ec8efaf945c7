#include "core/reason/bounds.h"

#include <algorithm>

#include "core/reason/float_bounds.h"
#include "core/reason/samples.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

// Each needs both operands.
Term combine(Op op, Term a, Term b) {
    return a && b ? make(op, {a, b}) : Term();
}
// Each does with either operand.
Term tighter(Op op, Term a, Term b) {
    return a && b ? make(op, {a, b}) : (a ? a : b);
}

Bounds negated(Bounds a) {
    return {a.high ? -a.high : Term(), a.low ? -a.low : Term()};
}

bool is_point(Bounds a) {
    return a.low && a.low == a.high;
}

class BoundsFinder {
public:
    BoundsFinder(Term variable, Bounds range, Oracle& oracle, Ends ends, int narrowings = 0)
        : variable_(variable),
          range_(range),
          oracle_(oracle),
          ends_(ends),
          narrowings_(narrowings) {}

    Bounds of(Term term) {
        if (term == variable_) return range_;
        if (!varies(term) && (term.elem() != Elem::U64 || term.is(Op::Const))) {
            const Term value = cast(Elem::Index, term);
            return term.is(Op::Const) ? constant_bounds(term) : Bounds{value, value};
        }
        if (const auto found = known_.find(term); found != known_.end()) return found->second;
        const Bounds result = term.height() > tallest_analysed ? constant_bounds(term)
                                                               : tightened(derive(term), term);
        return known_[term] = result;
    }

private:
    bool varies(Term term) const {
        return term.reads_memory() || (variable_ && uses(term, variable_));
    }
    bool known(Term claim) { return oracle_.facts().known(claim); }

    // The range of a 64-bit type is no use as a bound, and arithmetic on it would overflow.
    Bounds constant_bounds(Term term) {
        constexpr Wide farthest = Wide{1} << 62;
        const Interval range = oracle_.facts().interval(term);
        const auto end = [&](Wide value) {
            return value < farthest && value > -farthest
                       ? term.context().index(static_cast<int64_t>(value))
                       : Term();
        };
        return {end(range.low), end(range.high)};
    }

    // The operands of a hash that is shifted down have bounds that are of no use, or none.
    Bounds tightened(Bounds bounds, Term term) {
        const bool is_long = term.elem() == Elem::I64 || term.elem() == Elem::U64;
        return is_long ? meet(bounds, constant_bounds(term)) : bounds;
    }

    Bounds derive(Term term) {
        if (term.is(Op::Min) || term.is(Op::Max)) {
            Bounds result = of(term.operands().front());
            for (const Term operand : term.operands().subspan(1)) {
                const Bounds next = of(operand);
                result = term.is(Op::Min) ? Bounds{combine(Op::Min, result.low, next.low),
                                                   tighter(Op::Min, result.high, next.high)}
                                          : Bounds{tighter(Op::Max, result.low, next.low),
                                                   combine(Op::Max, result.high, next.high)};
            }
            return meet(result, at_crossing(term));
        }
        if (term.is(Op::Select)) return of_select(term);
        if (term.is(Op::Declared) && keeps_constants(term))
            return of(canonicalised(expand_declared(term)));
        if (!integers.has(term.elem())) return constant_bounds(term);
        const bool is_cast = term.is(Op::Cast) && integers.has(term.operand().elem());
        if (term.is(Op::Cast) && floats.has(term.operand().elem()) && term.elem() != Elem::U64)
            return floats_.of_cast(term);
        const std::optional<Bounds> exact = is_cast ? of(term.operand()) : of_arithmetic(term);
        if (!exact) return constant_bounds(term);
        Facts& facts = oracle_.facts();
        const Interval type = Interval::of(term.elem());
        if (facts.unwrapped_interval(term).within(type)) return *exact;
        if (is_cast || !term.reads_memory()) return wrapped(*exact, term);
        // Data may wrap, unless its bounds say otherwise.
        if (!exact->is_bounded()) return constant_bounds(term);
        if (hull(facts.interval(exact->low), facts.interval(exact->high)).within(type))
            return *exact;
        const bool depends_on_sizes = exact->low.contains(Op::Var) || exact->high.contains(Op::Var);
        return depends_on_sizes && bit_width(term.elem()) < 64 ? wrapped(*exact, term)
                                                               : constant_bounds(term);
    }

    // The `min` of a rising and a falling line is highest where they cross, as in a mirrored index.
    Bounds at_crossing(Term term) const {
        if (!variable_ || term.arity() != 2 || term.elem() != Elem::Index || term.reads_memory())
            return {};
        const std::optional<Linear> a = linear_in(term.left(), variable_);
        const std::optional<Linear> b = linear_in(term.right(), variable_);
        if (!a || !b || a->coefficient == 0 || Wide{a->coefficient} != -Wide{b->coefficient})
            return {};
        return term.is(Op::Min) ? Bounds{{}, (a->rest + b->rest) / 2}
                                : Bounds{(a->rest + b->rest + 1) / 2, {}};
    }

    // If the exact result may leave the type, anything in the type may come of it.
    Bounds wrapped(Bounds exact, Term term) {
        if (!exact.is_bounded() || (bit_width(term.elem()) == 64 && ends_ == Ends::Unchecked))
            return constant_bounds(term);
        Context& context = term.context();
        const Elem elem = term.elem();
        const bool is_held_index = term.is(Op::Cast) && term.operand().elem() == Elem::Index;
        if (elem == Elem::U64 && !known(0 <= exact.low)) return constant_bounds(term);
        if (bit_width(elem) == 64 && is_held_index) return exact;
        const Term least = context.index(static_cast<int64_t>(lowest(elem)));
        // The upper half of a `u64` counts as wrapped, since no constant reaches it.
        const Term most =
            context.index(static_cast<int64_t>(std::min<Wide>(highest(elem), INT64_MAX)));
        // Not a `select`: these are bounded again for each outer loop, and the bounds of a choice
        // would take in the ends of the type even where nothing wraps.
        const auto span_if_positive = [&](Term excess) {
            const Term span =
                min(max(excess, 0), 1) * (int64_t{1} << std::min(bit_width(elem), 32));
            return bit_width(elem) == 64 ? span * (int64_t{1} << 32) : span;
        };
        const Term low = max(min(exact.low, most) - span_if_positive(exact.high - most), least);
        if (elem == Elem::U64) return {low, exact.high};
        return {low, min(max(exact.high, least) + span_if_positive(least - exact.low), most)};
    }

    // Each arm is bounded only over the values of the variable that choose it.
    Bounds of_select(Term term) {
        const Select choice = Select::of(term);
        if (!varies(choice.condition)) {
            const Bounds a = of(choice.then);
            const Bounds b = of(choice.otherwise);
            return {a.low && b.low ? select(choice.condition, a.low, b.low) : Term(),
                    a.high && b.high ? select(choice.condition, a.high, b.high) : Term()};
        }
        const auto arm = [&](Term value, Term condition, bool holds) {
            Bounds range = range_;
            for (const Term& each : list_operands(holds ? Op::And : Op::Or, condition)) {
                if (!variable_ || each.reads_memory() || !(each.is(Op::Lt) || each.is(Op::Le)))
                    continue;
                const Term fact =
                    holds ? each
                          : make(each.is(Op::Lt) ? Op::Le : Op::Lt, {each.right(), each.left()});
                if (const std::optional<Bounds> allowed = solutions(fact, variable_))
                    range = meet(range, *allowed);
            }
            return range == range_ || narrowings_ == 4
                       ? of(value)
                       : BoundsFinder(variable_, range, oracle_, ends_, narrowings_ + 1).of(value);
        };
        return hull(arm(choice.then, choice.condition, true),
                    arm(choice.otherwise, choice.condition, false));
    }

    // Over mathematical integers.
    std::optional<Bounds> of_arithmetic(Term term) {
        Context& context = term.context();
        if (term.is(Op::Add) || is_scaled(term)) {
            Bounds total{context.index(0), context.index(0)};
            for (const Term operand : list_operands(Op::Add, term)) {
                const auto [atom, coefficient] = summand_of(operand);
                const Bounds factor{context.index(coefficient), context.index(coefficient)};
                const Bounds next = atom ? product(of(atom), factor) : factor;
                total = {combine(Op::Add, total.low, next.low),
                         combine(Op::Add, total.high, next.high)};
            }
            return total;
        }
        switch (term.op()) {
        case Op::Neg: return negated(of(term.operand()));
        case Op::Sub:
            return Bounds{combine(Op::Sub, of(term.left()).low, of(term.right()).high),
                          combine(Op::Sub, of(term.left()).high, of(term.right()).low)};
        case Op::Mul: return product(of(term.left()), of(term.right()));
        case Op::Div:
        case Op::TDiv: return quotient(term.op(), of(term.left()), of(term.right()));
        case Op::Shr: {
            if (!term.right().is(Op::Const) || term.right().payload() < 0 ||
                term.right().payload() > 62)
                return std::nullopt;
            return monotone(Op::Div, of(term.left()),
                            context.index(int64_t{1} << term.right().payload()));
        }
        case Op::Mod: return remainder(of(term.left()), of(term.right()));
        case Op::TRem:
            return hull(remainder({}, of(term.right())), negated(remainder({}, of(term.right()))));
        case Op::Abs: {
            const Bounds a = of(term.operand());
            return Bounds{
                tighter(Op::Max, tighter(Op::Max, a.low, negated(a).low), context.index(0)),
                magnitude(a)};
        }
        default: return std::nullopt;
        }
    }

    static Term magnitude(Bounds a) { return combine(Op::Max, a.high, negated(a).high); }

    // `op(a, by)` rises or falls with `a`, by the sign of `by`.
    Bounds monotone(Op op, Bounds a, Term by) {
        const Term from_low = combine(op, a.low, by);
        const Term from_high = combine(op, a.high, by);
        if (known(0 <= by)) return {from_low, from_high};
        if (known(by <= 0)) return {from_high, from_low};
        return {combine(Op::Min, from_low, from_high), combine(Op::Max, from_low, from_high)};
    }

    Bounds product(Bounds a, Bounds b) {
        if (is_point(a) && !is_point(b)) std::swap(a, b);
        if (is_point(b)) return monotone(Op::Mul, a, b.low);
        return b.is_bounded() ? hull(monotone(Op::Mul, a, b.low), monotone(Op::Mul, a, b.high))
                              : Bounds();
    }

    Bounds quotient(Op op, Bounds a, Bounds b) {
        if (is_point(b)) return monotone(op, a, b.low);
        if (b.is_bounded() && known(0 < b.low))
            return hull(monotone(op, a, b.low), monotone(op, a, b.high));
        return {negated({Term(), magnitude(a)}).low, magnitude(a)};
    }

    Bounds remainder(Bounds a, Bounds b) {
        const Term any = b.low ? b.low : (b.high ? b.high : a.low);
        if (!any) return {};
        const Term zero = any.context().index(0);
        const Term most = magnitude(b) ? max(magnitude(b) - 1, 0) : Term();
        return {zero, a.is_bounded() && known(0 <= a.low) ? tighter(Op::Min, most, a.high) : most};
    }

    Term variable_;
    Bounds range_;
    Oracle& oracle_;
    Ends ends_;
    int narrowings_;
    TermMap<Bounds> known_;
    FloatBoundsFinder floats_{oracle_.facts(), [this](Term term) { return varies(term); },
                              [this](Term term) { return of(term); }};
};

}  // namespace

Bounds meet(Bounds a, Bounds b) {
    return {tighter(Op::Max, a.low, b.low), tighter(Op::Min, a.high, b.high)};
}

Bounds hull(Bounds a, Bounds b) {
    return {a.low == b.low ? a.low : combine(Op::Min, a.low, b.low),
            a.high == b.high ? a.high : combine(Op::Max, a.high, b.high)};
}

Bounds bounds_of(Term term, Oracle& oracle) {
    return BoundsFinder({}, {}, oracle, Ends::Checked).of(term);
}

Bounds covering(Range range, Oracle& oracle) {
    return {bounds_of(range.begin, oracle).low, bounds_of(range.end - 1, oracle).high};
}

Bounds bounds_over(Term term, Term variable, Bounds range, Oracle& oracle, Ends ends) {
    if (!term.reads_memory() && !uses(term, variable)) return {term, term};
    // The ends of the range are exact, even where the operators pull in opposite directions.
    if (range.is_bounded() && !term.reads_memory() && variable.elem() == Elem::Index) {
        const Direction direction = oracle.direction(term, variable, range.range(), Tier::Facts);
        if (direction == Direction::Falling) std::swap(range.low, range.high);
        if (direction != Direction::Unknown)
            return {substitute(term, variable, range.low), substitute(term, variable, range.high)};
    }
    const FactScope scope(oracle.facts());
    oracle.facts().rebind(variable);
    if (range.low && variable.elem() == Elem::Index) oracle.facts().assume(range.low <= variable);
    if (range.high && variable.elem() == Elem::Index) oracle.facts().assume(variable <= range.high);
    return BoundsFinder(variable, range, oracle, ends).of(term);
}

std::optional<Linear> linear_in(Term term, Term variable) {
    Linear linear{0, term.context().index(0)};
    for (const Term operand : list_operands(Op::Add, term)) {
        const Summand summand = summand_of(operand);
        if (summand.atom == variable && linear.coefficient == 0) {
            linear.coefficient = summand.coefficient;
        } else if (uses(operand, variable)) {
            return std::nullopt;
        } else {
            linear.rest = linear.rest + operand;
        }
    }
    return linear;
}

std::optional<Bounds> solutions(Term comparison, Term variable) {
    if (!(comparison.is(Op::Lt) || comparison.is(Op::Le)) ||
        comparison.left().type() != Elem::Index)
        return std::nullopt;
    const std::optional<Linear> left = linear_in(comparison.left(), variable);
    const std::optional<Linear> right = linear_in(comparison.right(), variable);
    int64_t coefficient = 0;
    if (!left || !right ||
        __builtin_sub_overflow(left->coefficient, right->coefficient, &coefficient) ||
        coefficient == 0 || coefficient == INT64_MIN) {
        return std::nullopt;
    }
    // variable * coefficient <= room
    const Term room = right->rest - left->rest - (comparison.is(Op::Lt) ? 1 : 0);
    return coefficient > 0 ? Bounds{Term(), room / coefficient}
                           : Bounds{-(room / -coefficient), Term()};
}

}  // namespace pleat
