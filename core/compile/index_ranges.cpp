#include "core/compile/index_ranges.h"

#include <algorithm>
#include <utility>

namespace pleat {
namespace {

// All the bytes that a process can address on the targets.
constexpr int64_t longest_dimension = int64_t{1} << 47;

constexpr const char* data_overflows = "arithmetic on an index overflows";
constexpr const char* inputs_overflow = "the inputs are so large that an index could overflow";

constexpr Interval at_most(Wide high) {
    return {-Interval::unbounded, high};
}
constexpr Interval at_least(Wide low) {
    return {low, Interval::unbounded};
}

// A loop over a flattened array ends at a product of its sizes.
std::vector<Term> products_in_ranges(Term body) {
    std::vector<Term> ends;
    for (const Term loop : find_all(body, Op::For)) ends.push_back(Loop::of(loop).range.end);
    return find_all(list(body.context(), ends), Op::Mul);
}

bool take_factors(Term product, std::vector<Term>& dimensions) {
    if (product.is(Op::Mul))
        return take_factors(product.left(), dimensions) &&
               take_factors(product.right(), dimensions);
    const auto found = std::ranges::find(dimensions, product);
    if (!product.is(Op::Var) || found == dimensions.end()) return false;
    dimensions.erase(found);
    return true;
}

}  // namespace

bool is_modular(Term node) {
    switch (node.op()) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::Select:
    case Op::Ramp:
    case Op::Broadcast: return true;
    case Op::Cast: return sized_ints.has(node.elem());
    default: return false;
    }
}

bool may_overflow(Term node) {
    const auto overflows = [](Term each) {
        return each.elem() == Elem::Index &&
               (info(each.op()).has(trait::Overflows) ||
                (each.is(Op::Cast) && each.operand().elem() == Elem::U64));
    };
    return node.is(Op::Declared) ? std::ranges::any_of(post_order(expand_declared(node)), overflows)
                                 : overflows(node);
}

bool is_index_sum(Term term) {
    if (term.elem() != Elem::Index) return false;
    if (term.is(Op::Mul)) return term.left().is(Op::Const) || term.right().is(Op::Const);
    return term.is(Op::Add) || term.is(Op::Sub) || term.is(Op::Neg);
}

Term overflow_check(Term condition, Term subject) {
    return check(condition, subject.reads_memory() ? data_overflows : inputs_overflow);
}

bool is_overflow_check(Term check) {
    const std::string_view message = check.name();
    return Check::of(check).condition.is(Op::IndexFits) &&
           (message.starts_with(data_overflows) || message.starts_with(inputs_overflow));
}

Term size_limits(Compilation& compilation) {
    const Pipeline& pipeline = compilation.pipeline;
    IndexRanges ranges(compilation.facts());
    Term limits = compilation.context().truth(true);
    const auto add = [&](Term limit) {
        ranges.assume(limit);
        limits = both(limits, limit);
    };
    const auto is_unlimited = [&](Term variable) {
        return ranges.of(variable).high > Wide{longest_dimension} * 2;
    };
    const std::vector<Term> products = products_in_ranges(pipeline.body);
    for (const auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (const Parameter& parameter : *group) {
            for (const Term size : parameter.shape) {
                if (std::ranges::none_of(find_all(size, Op::Var), is_unlimited)) continue;
                add(size.is(Op::Var)
                        ? both(-longest_dimension <= size, size <= longest_dimension)
                        : compilation.simplify(expand_declared(size) <= longest_dimension));
            }
            for (const Term product : products) {
                std::vector<Term> dimensions = parameter.shape;
                if (product.size() < 2 * max_rank && is_unlimited(product) &&
                    take_factors(product, dimensions))
                    add(product <= longest_dimension);
            }
        }
    }
    return limits;
}

Interval IndexRanges::of(Term integer) {
    if (integer.is(Op::Const)) return Interval::point(integer.value().integer());
    const auto is_stale = [&](Term term) {
        const auto found = cache_.find(term);
        return found == cache_.end() || found->second.version != version_;
    };
    const auto update = [&](Term term) {
        Interval range = derive(term);
        if (const auto found = known_.find(term); found != known_.end()) {
            // Facts that contradict each other mark code that never runs.
            const Interval met = meet(range, found->second);
            range = met.low <= met.high ? met : Interval::point(0);
        }
        cache_[term] = {range, version_};
    };
    if (!is_stale(integer)) return cache_.at(integer).range;
    // Recursion is faster, but a tall term would overflow the stack.
    if (integer.height() > 32 && integer.elem() == Elem::Index) {
        for (const Term each : post_order(
                 integer, [&](Term term) { return term.elem() == Elem::Index && is_stale(term); }))
            update(each);
    } else {
        update(integer);
    }
    return cache_.at(integer).range;
}

Interval IndexRanges::derive(Term term) {
    if (term.elem() != Elem::Index) return facts_.interval(term);
    switch (term.op()) {
    case Op::Const: return of(term);
    case Op::Cast:
        return floats.has(term.operand().elem()) ? facts_.interval(term) : of(term.operand());
    case Op::IndexWide: return of(term.operand());
    case Op::Neg: return -of(term.operand());
    case Op::Abs: return {0, of(term.operand()).magnitude()};
    case Op::Select: return hull(of(Select::of(term).then), of(Select::of(term).otherwise));
    case Op::Broadcast: return of(Broadcast::of(term).value);
    case Op::Ramp: {
        const Ramp ramp = Ramp::of(term);
        return of(ramp.base) + of(ramp.stride) * Interval{0, term.type().lanes - 1};
    }
    default: break;
    }
    if (!is_arithmetic(term.op())) return machine_range;
    Interval range = of(term.left());
    for (const Term operand : term.operands().subspan(1))
        range = apply(term.op(), range, of(operand));
    return range;
}

void IndexRanges::assume(Term condition) {
    for (const Term each : conjuncts(condition)) {
        if (each.is(Op::IndexFits)) {
            const Term value = each.operand();
            confine(value, machine_range);
            if (!is_scaled(value) || value.right().is_constant(0)) continue;
            const Wide most = machine_range.magnitude() / of(value.right()).magnitude();
            confine(value.left(), {-most, most});
        } else if (is_comparison(each.op()) && !each.is(Op::Ne) &&
                   integers.has(each.left().elem())) {
            const Interval left = of(each.left());
            const Interval right = of(each.right());
            const int gap = each.is(Op::Lt) ? 1 : 0;
            if (right.has_high())
                confine(each.left(), each.is(Op::Eq) ? right : at_most(right.high - gap));
            if (left.has_low())
                confine(each.right(), each.is(Op::Eq) ? left : at_least(left.low + gap));
        }
    }
}

void IndexRanges::confine(Term integer, Interval range) {
    if (integer.is(Op::Const)) return;
    Interval& known = known_[integer];
    trail_.emplace_back(integer, std::exchange(known, meet(known, range)));
    if (integer.reads_memory()) about_memory_.push_back(integer);
    version_++;
}

void IndexRanges::enter(const Loop& loop) {
    const Interval last = of(loop.range.end) + Interval::point(-1);
    confine(loop.variable, meet({of(loop.range.begin).low, last.high}, counter_range));
}

void IndexRanges::forget_memory() {
    if (about_memory_.empty()) return;
    for (const Term each : std::exchange(about_memory_, {})) known_.erase(each);
    version_++;
}

void IndexRanges::restore(size_t mark) {
    forget_memory();
    for (; trail_.size() > mark; trail_.pop_back(), version_++) {
        const auto& [term, before] = trail_.back();
        if (!term.reads_memory()) known_[term] = before;
    }
}

}  // namespace pleat
