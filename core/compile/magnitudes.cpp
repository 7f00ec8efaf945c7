#include "core/compile/magnitudes.h"

#include <algorithm>
#include <utility>

namespace pleat {
namespace {

// Half of `counter_range`, which is far more than rounding can lose.
constexpr double limit = 0x1p61;
// A bound that is this large for the smallest variables would seldom be met.
constexpr double hopeless = 0x1p56;
// A constant range within this serves better than a term.
constexpr Wide small = 1 << 16;
constexpr int deepest = 200;

Term real(Context& context, double value) {
    return context.constant(Scalar::rounded(Elem::F64, value));
}

}  // namespace

void Magnitudes::bind(Term variable, Range between, bool is_inside_loop) {
    bindings_[variable] = {between, is_inside_loop};
}

bool Magnitudes::add(Term index) {
    found_.clear();
    const std::optional<Bound> bound = of(index, 0);
    if (bound && std::ranges::count(added_, bound->value) == 0) added_.push_back(bound->value);
    return bound.has_value();
}

Term Magnitudes::all_are_small() {
    Term all;
    for (const Term each : std::exchange(added_, {})) {
        const Term is_small = each < real(each.context(), limit);
        all = all ? both(all, is_small) : is_small;
    }
    return all;
}

std::optional<Magnitudes::Bound> Magnitudes::of(Term term, int depth) {
    if (const auto found = found_.find(term); found != found_.end()) return found->second;
    const Wide most = ranges_.of(term).magnitude();
    std::optional<Bound> bound;
    if (most > small && depth < deepest) bound = derive(term, depth + 1);
    if (!bound || bound->least >= hopeless) {
        const auto constant = static_cast<double>(most);
        bound = {real(term.context(), constant), constant};
    }
    return found_[term] = bound->least < hopeless ? bound : std::nullopt;
}

std::optional<Magnitudes::Bound> Magnitudes::derive(Term term, int depth) {
    switch (term.op()) {
    case Op::Var: return of_variable(term, depth);
    case Op::Cast:
        return term.operand().is(Op::Var) ? of_variable(term.operand(), depth) : std::nullopt;
    case Op::Neg:
    case Op::Abs: return of(term.operand(), depth);
    case Op::Broadcast: return of(Broadcast::of(term).value, depth);
    case Op::Ramp: {
        const Ramp ramp = Ramp::of(term);
        return joined(Op::Add, std::array{ramp.base, ramp.stride * ramp.lanes}, depth);
    }
    case Op::Add:
    case Op::Sub: return joined(Op::Add, term.operands(), depth);
    case Op::Mul: return joined(Op::Mul, term.operands(), depth);
    case Op::Min:
    case Op::Max: {
        const Interval range = ranges_.of(term);
        const bool takes_nearest_zero = term.is(Op::Min) ? range.low >= 0 : range.high <= 0;
        return joined(takes_nearest_zero ? Op::Min : Op::Max, term.operands(), depth);
    }
    case Op::Select:
        return joined(Op::Max, std::array{Select::of(term).then, Select::of(term).otherwise},
                      depth);
    case Op::Div:
    case Op::TDiv: {
        const std::optional<Bound> dividend = of(term.left(), depth);
        const auto divisor = static_cast<double>(ranges_.of(term.right()).low);
        if (!dividend || divisor < 2) return dividend;
        Context& context = term.context();
        return Bound{dividend->value * real(context, 1 / divisor) + real(context, 1),
                     dividend->least / divisor + 1};
    }
    case Op::Mod:
    case Op::TRem: return of(term.right(), depth);
    default: return std::nullopt;
    }
}

// By its definition where it can, so that the bound is computed outside all loops.
std::optional<Magnitudes::Bound> Magnitudes::of_variable(Term variable, int depth) {
    if (const auto found = bindings_.find(variable); found != bindings_.end()) {
        const auto [between, is_inside_loop] = found->second;
        if (variable.elem() == Elem::Index && !between.extent().reads_memory()) {
            const auto bound = joined(Op::Max, std::array{between.begin, between.end}, depth);
            if (bound) return bound;
        }
        if (is_inside_loop) return std::nullopt;
    }
    if (variable.type().is_vector()) return std::nullopt;
    return Bound{make(Op::Abs, {cast(Elem::F64, variable)}), 1};
}

std::optional<Magnitudes::Bound> Magnitudes::joined(Op op, Terms operands, int depth) {
    std::optional<Bound> all;
    for (const Term operand : operands) {
        const std::optional<Bound> next = of(operand, depth);
        if (!next && op != Op::Min) return std::nullopt;
        if (!next) continue;
        if (!all || (all->value == next->value && op == Op::Max)) {
            all = next;
            continue;
        }
        const std::optional<Scalar> least = apply(op, Scalar::rounded(Elem::F64, all->least),
                                                  Scalar::rounded(Elem::F64, next->least));
        all = {make(op, {all->value, next->value}), least->real()};
    }
    return all;
}

}  // namespace pleat
