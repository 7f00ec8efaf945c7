#include "backend/spread.h"

#include <algorithm>

#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// Beyond this, loading all that lies between the lanes costs more than loading each.
constexpr int64_t widest_stride = 4;

// Moves the summand's scalar part to `base`, and gives what is left. Null if nothing is.
Term without_scalars(Term summand, Term& base) {
    if (summand.is(Op::Add)) {
        Term rest;
        for (const Term each : summand.operands()) {
            if (const Term left = without_scalars(each, base)) rest = rest ? rest + left : left;
        }
        return rest;
    }
    if (!summand.is(Op::Ramp) && !summand.is(Op::Broadcast)) return summand;
    const auto ramp = Ramp::match(summand);
    const Term scalar = ramp ? ramp->base : Broadcast::of(summand).value;
    base = base ? base + scalar : scalar;
    return ramp ? Ramp{like(scalar, 0), ramp->stride, ramp->lanes}.term() : Term();
}

}  // namespace

int64_t Spread::span() const {
    return std::ranges::max(offsets) + 1;
}

bool Spread::is_dense() const {
    for (size_t lane = 0; lane < offsets.size(); lane++) {
        if (offsets[lane] != static_cast<int64_t>(lane)) return false;
    }
    return true;
}

std::optional<Spread> spread_of(Term position) {
    if (!position.type().is_vector()) return Spread{position, {0}};
    Spread spread{{}, std::vector<int64_t>(position.type().lanes)};
    const Term rest = without_scalars(position, spread.base);
    if (rest && rest.contains(Op::Var)) return std::nullopt;
    const bool is_unit_ramp = rest && rest.is(Op::Ramp) && Ramp::of(rest).stride.is_constant(1);
    for (int lane = 0; rest && lane < position.type().lanes; lane++) {
        const std::optional<Scalar> offset =
            is_unit_ramp ? Scalar{Elem::Index, lane} : evaluate(rest, {}, lane);
        if (!offset) return std::nullopt;
        spread.offsets[lane] = offset->bits;
    }
    const auto [least, most] = std::ranges::minmax(spread.offsets);
    if (Wide{most} - least >= Wide{widest_stride} * position.type().lanes) return std::nullopt;
    for (int64_t& each : spread.offsets) each -= least;
    if (!spread.base) spread.base = position.context().index(0);
    if (least != 0) spread.base = spread.base + least;
    return spread;
}

}  // namespace pleat
