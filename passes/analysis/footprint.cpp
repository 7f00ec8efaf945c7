#include "passes/analysis/footprint.h"

#include <algorithm>

namespace pleat {
namespace {

using Touches = std::vector<Touch>;

Box simplified(Compilation& compilation, Box box) {
    for (Bounds& bounds : box) {
        for (Term* end : {&bounds.low, &bounds.high}) {
            if (*end) *end = compilation.simplify(*end);
        }
    }
    return box;
}

Box hull(Box a, const Box& b) {
    for (size_t d = 0; d < a.size(); d++) a[d] = hull(a[d], b[d]);
    return a;
}

bool box_uses(const Box& box, Term variable) {
    return std::ranges::any_of(box, [&](const Bounds& each) {
        return (each.low && uses(each.low, variable)) || (each.high && uses(each.high, variable));
    });
}

enum class Side : bool { Low, High };

// Whether bounding the term operator by operator gives, on that side, a value that it takes.
bool is_attained_by_parts(Term term, Side side, Term variable, Facts& facts) {
    if (!uses(term, variable)) return true;
    if (term.elem() != Elem::Index) return false;
    if (direction_by_structure(term, variable, facts) != Direction::Unknown) return true;
    const auto attains = [&](Term operand, Side which) {
        return is_attained_by_parts(operand, which, variable, facts);
    };
    if (term.is(side == Side::Low ? Op::Min : Op::Max))
        return std::ranges::all_of(term.operands(), [&](Term each) { return attains(each, side); });
    std::vector<Term> varying;
    std::ranges::copy_if(term.operands(), std::back_inserter(varying),
                         [&](Term each) { return uses(each, variable); });
    if (varying.size() != 1) return false;
    if (term.is(Op::Add) || term.is(Op::Min) || term.is(Op::Max))
        return attains(varying.front(), side);
    const bool is_monotone =
        term.is(Op::Mul) || (term.is(Op::Div) && varying.front() == term.left());
    return is_monotone && attains(varying.front(), Side::Low) &&
           attains(varying.front(), Side::High);
}

// Likewise for `bounds_over`, which asks the oracle about the whole term only.
bool is_attained(Term term, Side side, Term variable, Bounds range, Oracle& oracle) {
    if (!uses(term, variable)) return true;
    if (!range.is_bounded() || term.elem() != Elem::Index || term.height() > 64) return false;
    if (oracle.direction(term, variable, range.range(), Tier::Facts) != Direction::Unknown)
        return true;
    const FactScope scope(oracle.facts());
    oracle.facts().rebind(variable);
    oracle.facts().assume(both(range.low <= variable, variable <= range.high));
    return is_attained_by_parts(term, side, variable, oracle.facts());
}

// Works from the accesses outwards, removing each variable as it leaves that variable's scope.
class FootprintFinder {
public:
    FootprintFinder(Compilation& compilation, Term array, Accesses access)
        : compilation_(compilation),
          oracle_(compilation.oracle),
          array_(array),
          access_(access),
          mentions_(array),
          always_(compilation.context().truth(true)) {}

    bool judges = false;

    Touches of(Term statement) {
        Touches all;
        if (statement.is(Op::Prefetch) || !mentions_.in(statement)) return all;
        for (const Term operand : statement.operands()) {
            if (!is_statement(operand)) add_accesses(statement, operand, all);
        }
        std::vector<Touches> children;
        if (statement.is(Op::For)) loops_.push_back(statement);
        const size_t outside = bound_.size();
        std::ranges::copy(bound_variables(statement), std::back_inserter(bound_));
        compilation_.map_children(statement, [&](Term child) {
            children.push_back(of(child));
            return child;
        });
        bound_.resize(outside);
        if (statement.is(Op::For)) loops_.pop_back();
        for (size_t i = 0; i < children.size(); i++) {
            for (const Touch& touch : children[i]) add(all, leave(statement, i, touch));
        }
        for (Touch& touch : all) touch.box = simplified(compilation_, touch.box);
        return all;
    }

private:
    bool wants(Accesses kind) const {
        return (static_cast<int>(access_) & static_cast<int>(kind)) != 0;
    }

    // The ends of the range may read memory.
    void add(Touches& all, Touch touch) {
        touch.condition = compilation_.simplify(touch.condition);
        const auto same = std::ranges::find(all, touch.condition, &Touch::condition);
        if (same == all.end()) return all.push_back(std::move(touch));
        same->box = hull(same->box, touch.box);
        same->is_tight &= touch.is_tight;
    }

    void add_point(Touches& all, Terms coordinates) {
        Box box;
        for (const Term each : coordinates)
            box.push_back(bounds_of(compilation_.simplify(each), oracle_));
        add(all, {always_, box});
    }

    void add_accesses(Term statement, Term operand, Touches& all) {
        if (statement.is(Op::Provide) && operand == array_ && wants(Accesses::Writes))
            add_point(all, Provide::of(statement).coordinates);
        if (operand.is(Op::Window) && array_of(operand) == array_ &&
            wants(operand == statement.last() ? Accesses::Writes : Accesses::Reads)) {
            Box box;
            for (const Range& range : window_region(operand))
                box.push_back(covering(range, oracle_));
            add(all, {always_, box});
        }
        if (!wants(Accesses::Reads)) return;
        for (const Term read : find_all(operand, Op::Read)) {
            if (array_of(read) == array_) add_point(all, coordinates_of(read));
        }
    }

    Touch leave(Term statement, size_t child, Touch touch) {
        switch (statement.op()) {
        case Op::If:
            for (const Term each : conjuncts(child == 0 ? If::of(statement).condition
                                                        : negation(If::of(statement).condition))) {
                if (!each.reads_memory()) touch.condition = both(touch.condition, each);
                touch.is_tight &= !each.reads_memory();
            }
            return touch;
        case Op::For: {
            const Loop loop = Loop::of(statement);
            return eliminate(touch, loop.variable, covering(loop.range, oracle_));
        }
        case Op::Let: {
            const Let let = Let::of(statement);
            return bind(touch, let.variable, let.value, narrowed(touch, let.variable, {}));
        }
        case Op::Produce:
            for (const auto& [variable, value] : Produce::of(statement).bindings())
                touch = bind(touch, variable, value, {});
            return touch;
        default: return touch;
        }
    }

    // What the touch's condition says about the variable narrows its range.
    static Bounds narrowed(const Touch& touch, Term variable, Bounds range) {
        for (const Term each : conjuncts(touch.condition))
            range = meet(range, solutions(each, variable).value_or(Bounds()));
        return range;
    }

    static bool is_solved(Term condition, Term variable) {
        return std::ranges::all_of(conjuncts(condition), [&](Term each) {
            return !uses(each, variable) || solutions(each, variable);
        });
    }

    Term without(Term condition, Term variable) const {
        Term rest = always_;
        for (const Term each : conjuncts(condition)) {
            if (!uses(each, variable)) rest = both(rest, each);
        }
        return rest;
    }

    Touch bind(Touch touch, Term variable, Term value, Bounds allowed) {
        if (value.reads_memory())
            return eliminate(touch, variable,
                             integers.has(value.elem()) ? bounds_of(value, oracle_) : Bounds());
        // The box was simplified where the condition holds, so that must last while it can matter.
        if (!box_uses(touch.box, variable)) allowed = {};
        // A clamp of the name says nothing of the variables that the box shares with its value.
        const auto is_shared = [&](Term each) {
            return uses(value, each) && box_uses(touch.box, each);
        };
        if (judges && (allowed.low || allowed.high) && std::ranges::any_of(bound_, is_shared))
            touch.is_tight = false;
        Term clamped = allowed.high ? min(value, allowed.high) : value;
        if (allowed.low) clamped = max(clamped, allowed.low);
        // If no value is allowed, the box must be empty and not the point that a clamp gives.
        const Bounds reached = clamped == value ? Bounds() : meet(allowed, over_loops(value));
        const bool may_be_empty =
            reached.is_bounded() && !compilation_.known(reached.low <= reached.high);
        for (Bounds& bounds : touch.box) {
            for (Term* end : {&bounds.low, &bounds.high}) {
                if (!*end) continue;
                const Side side = end == &bounds.low ? Side::Low : Side::High;
                const Term inwards =
                    may_be_empty ? clamp_for(*end, side, variable, value, reached) : Term();
                *end = substitute(*end, variable, inwards ? inwards : clamped);
            }
        }
        touch.is_tight &= clamped == value || is_solved(touch.condition, variable);
        // A condition that has become a clamp must go, or the clamp would be simplified away.
        touch.condition = clamped == value ? substitute(touch.condition, variable, value)
                                           : without(touch.condition, variable);
        if (may_be_empty) touch.condition = both(touch.condition, reached.low <= reached.high);
        return touch;
    }

    Bounds over_loops(Term value) {
        Bounds bounds{value, value};
        for (auto each = loops_.rbegin(); each != loops_.rend() && bounds.is_bounded(); ++each) {
            const Loop loop = Loop::of(*each);
            const Bounds range = covering(loop.range, oracle_);
            bounds = simplified(
                compilation_, {{bounds_over(bounds.low, loop.variable, range, oracle_).low,
                                bounds_over(bounds.high, loop.variable, range, oracle_).high}})[0];
        }
        return bounds;
    }

    // The two orders of a clamp differ only for an empty range. This one then moves the end
    // inwards. Null if either might move it outwards.
    Term clamp_for(Term end, Side side, Term variable, Term value, Bounds range) {
        const Direction direction = oracle_.direction(end, variable, range.range(), Tier::Facts);
        if (direction == Direction::Unknown) return {};
        const bool falls = direction == Direction::Falling;
        return (side == Side::High) != falls ? min(max(value, range.low), range.high)
                                             : max(min(value, range.high), range.low);
    }

    Touch eliminate(Touch touch, Term variable, Bounds range) {
        range = simplified(compilation_, {narrowed(touch, variable, range)})[0];
        const Term condition = both(range.is_bounded() ? range.low <= range.high : always_,
                                    without(touch.condition, variable));
        touch.is_tight &= is_solved(touch.condition, variable);
        for (Bounds& bounds : touch.box) {
            touch.is_tight = judges && touch.is_tight && bounds.is_bounded() &&
                             is_attained(bounds.low, Side::Low, variable, range, oracle_) &&
                             is_attained(bounds.high, Side::High, variable, range, oracle_);
            const Bounds from_low =
                bounds.low ? bounds_over(bounds.low, variable, range, oracle_) : Bounds();
            if (bounds.high)
                bounds.high = bounds.high == bounds.low
                                  ? from_low.high
                                  : bounds_over(bounds.high, variable, range, oracle_).high;
            bounds.low = from_low.low;
        }
        return {condition, touch.box, touch.is_tight};
    }

    Compilation& compilation_;
    Oracle& oracle_;
    Term array_;
    Accesses access_;
    Mentions mentions_;
    Term always_;
    std::vector<Term> loops_;  // Those around the present statement.
    std::vector<Term> bound_;  // The variables of all the statements around it.
};

}  // namespace

bool Mentions::in(Term term) {
    if ((term.variable_bits() & array_.variable_bits()) == 0) return false;
    if (term.arity() == 0) return term == array_;
    if (!is_statement(term))
        return term.contains(bit(Op::Read) | bit(Op::Window)) && uses(term, array_);
    if (const auto found = known_.find(term); found != known_.end()) return found->second;
    const bool result =
        std::ranges::any_of(term.operands(), [&](Term operand) { return in(operand); });
    return known_[term] = result;
}

std::vector<Touch> footprint(Compilation& compilation, Term statement, Term array,
                             Accesses access) {
    return FootprintFinder(compilation, array, access).of(statement);
}

std::vector<Touch> judged_footprint(Compilation& compilation, Term statement, Term array) {
    FootprintFinder finder(compilation, array, Accesses::Both);
    finder.judges = true;
    return finder.of(statement);
}

std::optional<Box> footprint_box(Compilation& compilation, Term statement, Term array,
                                 Accesses access) {
    std::optional<Box> all;
    for (const Touch& touch : footprint(compilation, statement, array, access))
        all = all ? hull(*all, touch.box) : touch.box;
    return all ? std::optional(simplified(compilation, *all)) : std::nullopt;
}

std::optional<Region> region_of(Compilation& compilation, const Box& box) {
    Region region;
    for (const Bounds& bounds : box) {
        if (!bounds.is_bounded()) return std::nullopt;
        region.push_back(compilation.simplify(bounds.range()));
    }
    return region;
}

bool stays_within(Compilation& compilation, const std::vector<Touch>& touches, size_t dimension,
                  Range range, Tier up_to) {
    return std::ranges::all_of(touches, [&](const Touch& touch) {
        const Bounds bounds = touch.box[dimension];
        const FactScope scope(compilation.facts());
        compilation.facts().assume(touch.condition);
        return bounds.is_bounded() &&
               compilation.oracle.holds(both(range.begin <= bounds.low, bounds.high < range.end),
                                        up_to);
    });
}

}  // namespace pleat
