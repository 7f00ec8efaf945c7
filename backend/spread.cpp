#include "backend/spread.h"

#include <algorithm>
#include <map>

#include "core/reason/bounds.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// Beyond this, loading all that lies between the lanes costs more than loading each.
constexpr int64_t widest_stride = 4;
constexpr int64_t most_interleaved = 8;
constexpr int tallest_distributed = 64;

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

Term sum(Term a, Term b) {
    return a && b ? a + b : (a ? a : b);
}

Summands scaled(const Summands& parts, Term factor) {
    const auto times = [&](Term part) {
        return part ? part * broadcast(factor, part.type().lanes) : part;
    };
    if (factor.is(Op::Const))
        return {times(parts.uniform), times(parts.constant), times(parts.varying)};
    return {times(parts.uniform), {}, times(sum(parts.constant, parts.varying))};
}

// Null unless all its lanes are plainly the same.
Term scalar_of(Term vector) {
    if (vector.is(Op::Const)) return vector.context().constant(vector.value());
    return vector.is(Op::Broadcast) ? Broadcast::of(vector).value : Term();
}

}  // namespace

Term collected(Term position) {
    return position.contains(Op::IndexWide) ? position : canonicalised(position);
}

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

SharedSpans::SharedSpans(Terms values) {
    struct Member {
        Term load;
        int64_t start;
        int64_t end;
    };
    // By array, start less its constant, and number of lanes.
    TermMap<std::vector<Member>> families;
    Context& context = values.front().context();
    for (const Term each : find_all(list(context, values), Op::Load)) {
        const auto [array, position, predicate] = Load::of(each);
        const std::optional<Spread> spread = each.type().is_vector() && predicate.is_constant(1)
                                                 ? spread_of(position)
                                                 : std::nullopt;
        if (!spread || spread->span() <= each.type().lanes) continue;
        const Term base = collected(spread->base);
        const int64_t start = std::clamp<int64_t>(constant_in(base), INT32_MIN, INT32_MAX);
        const std::array key{array, collected(base - start), context.index(each.type().lanes)};
        families[list(context, key)].push_back({each, start, start + spread->span()});
    }
    for (auto& [key, members] : families) {
        std::ranges::sort(members, {},
                          [](const Member& each) { return std::pair(each.start, each.end); });
        for (auto first = members.begin(); first != members.end();) {
            // No member makes the first one load a vector more.
            const int64_t lanes = first->load.type().lanes;
            const int64_t limit =
                first->start + (first->end - first->start + lanes - 1) / lanes * lanes;
            const auto next = std::find_if(first, members.end(),
                                           [&](const Member& each) { return each.end > limit; });
            const int64_t end = std::ranges::max(std::span(first, next), {}, &Member::end).end;
            for (const Member& each : std::span(first, next))
                spans_[each.load] = {each.start - first->start, end - first->start};
            first = next;
        }
    }
}

std::optional<SharedSpans::Span> SharedSpans::of(Term load) const {
    const auto found = spans_.find(load);
    return found == spans_.end() ? std::nullopt : std::optional(found->second);
}

Summands summands_of(Term position) {
    if (const Term scalar = scalar_of(position)) return {scalar, {}, {}};
    if (!position.contains(Op::Var)) return {{}, position, {}};
    if (const auto ramp = Ramp::match(position)) {
        const Term steps = Ramp{like(ramp->base, 0), ramp->stride, ramp->lanes}.term();
        return steps.contains(Op::Var) ? Summands{ramp->base, {}, steps}
                                       : Summands{ramp->base, steps, {}};
    }
    if (position.height() > tallest_distributed) return {{}, {}, position};
    if (position.is(Op::Add)) {
        Summands all;
        for (const Term operand : position.operands()) {
            const Summands each = summands_of(operand);
            all = {sum(all.uniform, each.uniform), sum(all.constant, each.constant),
                   sum(all.varying, each.varying)};
        }
        return all;
    }
    if (position.is(Op::Mul)) {
        if (const Term factor = scalar_of(position.right()))
            return scaled(summands_of(position.left()), factor);
        if (const Term factor = scalar_of(position.left()))
            return scaled(summands_of(position.right()), factor);
    }
    return {{}, {}, position};
}

std::vector<Store> interleaved_stores(Terms statements) {
    const auto steps_of = [](Term statement) {
        const std::optional<Store> store = Store::match(statement);
        return store && store->predicate.is_constant(1) ? Ramp::match(store->position)
                                                        : std::nullopt;
    };
    const std::optional<Ramp> first = steps_of(statements.front());
    const int64_t count = first && first->stride.is(Op::Const) ? first->stride.payload() : 0;
    if (count < 2 || count > std::min(most_interleaved, std::ssize(statements))) return {};

    const Term array = array_of(statements.front());
    std::map<int64_t, Store> by_offset;
    for (const Term each : statements.first(count)) {
        const std::optional<Ramp> steps = steps_of(each);
        if (!steps || array_of(each) != array || steps->stride != first->stride ||
            steps->lanes != first->lanes || uses(Store::of(each).value, array) ||
            uses(steps->base, array))
            return {};
        const Term offset = collected(steps->base - first->base);
        if (offset.is(Op::Const)) by_offset.emplace(offset.payload(), Store::of(each));
    }
    if (std::ssize(by_offset) != count ||
        Wide{by_offset.rbegin()->first} - by_offset.begin()->first != count - 1)
        return {};
    std::vector<Store> stores;
    stores.reserve(by_offset.size());
    for (const auto& [offset, store] : by_offset) stores.push_back(store);
    return stores;
}

}  // namespace pleat
