#include "passes/flat/steady_state.h"

#include <algorithm>

#include "core/reason/bounds.h"
#include "core/term/evaluate.h"
#include "passes/analysis/entry.h"

namespace pleat {
namespace {

constexpr int64_t typical_size = 100'000;
constexpr int64_t typical_scalar = 1000;
// A condition is tested once for all of a loop that moves it no further, as a stencil's loops do.
constexpr int64_t widest_window = 64;
// A loop of no more iterations is worth a version of its own, in which their number is constant.
constexpr int64_t longest_tile = 16;
constexpr size_t most_rooms = 32;
constexpr int deepest_room = 5;
constexpr size_t deepest_nest = 32;

constexpr OpMask choices = bit(Op::Min) | bit(Op::Max) | bit(Op::Lt) | bit(Op::Le) | bit(Op::Abs) |
                           bit(Op::Div) | bit(Op::Mod);

bool differ_by_constant(Term a, Term b) {
    const auto unknowns = [](const Term& sum) {
        const Terms all = list_operands(Op::Add, sum);
        return all.first(all.size() - (constant_in(sum) != 0 ? 1 : 0));
    };
    return std::ranges::equal(unknowns(a), unknowns(b));
}

// Of two that differ by a constant, the smaller says all.
void merge(std::vector<Term>& rooms, Term room) {
    if (room.is(Op::Const)) return;
    for (Term& each : rooms) {
        if (!differ_by_constant(each, room)) continue;
        if (constant_in(room) < constant_in(each)) each = room;
        return;
    }
    if (rooms.size() < most_rooms) rooms.push_back(room);
}

bool holds_loop(Term statement, const std::function<bool(const Loop&)>& wanted) {
    return std::ranges::any_of(find_all(statement, Op::For),
                               [&](Term each) { return wanted(Loop::of(each)); });
}

bool is_copied(const Loop& loop) {
    return loop.copies() > 0;
}

}  // namespace

std::optional<int64_t> constant_extent(Range range) {
    const Term extent = canonicalised(range.extent());
    return extent.is(Op::Const) ? std::optional(extent.payload()) : std::nullopt;
}

SteadyStates::Inside::Inside(SteadyStates& states, const Loop& loop) : states_(states) {
    const int64_t middle = states.typical((loop.range.begin + loop.range.end - 1) / 2).value_or(0);
    states.typical_[loop.variable] = {Elem::Index, middle};
    states.around_.push_back(
        {loop.variable, states.heat_of(loop), static_cast<bool>(loop.has(Attribute::Vectorized))});
}

SteadyStates::SteadyStates(const Pipeline& pipeline) {
    const auto suppose = [&](Term variable, int64_t value) {
        if (!variable.type().is_array())
            typical_[variable] = *convert({Elem::Index, value}, variable.elem());
    };
    for (const Parameter& input : pipeline.inputs) suppose(input.variable, typical_scalar);
    for (const Term size : pipeline.sizes()) suppose(size, typical_size);
    for (const Parameter& output : pipeline.outputs) {
        for (const Term size : output.shape) {
            if (size.is(Op::Var)) suppose(size, typical_size);
        }
    }
}

const SteadyState& SteadyStates::of(Term statement) {
    if (const auto found = known_.find(statement); found != known_.end()) return found->second;
    SteadyState state = derive(statement);
    return known_[statement] = std::move(state);
}

SteadyState SteadyStates::derive(Term statement) {
    if (statement.is(Op::For)) return of_loop(Loop::of(statement));
    SteadyState state;
    for (const Term expression : own_expressions(statement))
        resolved(expression, Heat::Hot, state.rooms);
    for (const Term child : statement.operands()) {
        if (!is_statement(child)) continue;
        const SteadyState& inner = of(child);
        state.has_inner_conditions |= inner.has_inner_conditions;
        state.has_long_loop |= inner.has_long_loop;
        for (const Term room : inner.rooms) {
            if (std::ranges::none_of(bound_variables(statement),
                                     [&](Term variable) { return uses(room, variable); }))
                merge(state.rooms, room);
        }
    }
    return state;
}

SteadyState SteadyStates::of_loop(const Loop& loop) {
    if (around_.size() == deepest_nest || loop.has(Attribute::Tail) ||
        loop.range.extent().reads_memory())
        return {.rooms = {}, .has_long_loop = true};

    // The loop's usual range, and when it has that.
    const int64_t copies = loop.copies();
    std::vector<Term> keeps_range;
    Range range = loop.range;
    if (constant_extent(range)) {
        if (copies > 0) range = resolved(range, Heat::Hot, keeps_range);
    } else if (copies > 0 && !range.begin.contains(Op::Select)) {
        add_room(range.extent() - copies, keeps_range);
        range.end = range.begin + copies;
    } else {
        range = resolved(range, Heat::Cold, keeps_range);
    }
    const std::optional<int64_t> extent = constant_extent(range);
    if (!extent) {
        range = loop.range;
        keeps_range.clear();
    }

    const SteadyState inner = [&] {
        const Inside inside(*this, loop);
        return of(loop.body);
    }();
    const bool is_short = copies > 0 || extent.value_or(INT64_MAX) <= longest_tile;
    SteadyState state{{}, inner.has_inner_conditions, inner.has_long_loop || !is_short};
    bool needs_range =
        copies > 0 || (!state.has_long_loop && (extent <= 1 || holds_loop(loop.body, is_copied)));
    for (const Term room : inner.rooms) {
        const std::optional<Linear> line = linear_in(room, loop.variable);
        if (!line) continue;
        if (line->coefficient == 0) {
            merge(state.rooms, room);
            continue;
        }
        const Term least = canonicalised(
            substitute(room, loop.variable, line->coefficient > 0 ? range.begin : range.end - 1));
        const bool is_window =
            extent && Interval::point(line->coefficient).magnitude() * *extent <= widest_window &&
            typical(least) >= 0 && (least.is(Op::Const) || moves(least));
        // Inside a vector no loop can be split, since its parts would differ from lane to lane.
        if (copies > 0 || is_window || is_in_vector()) {
            add_room(least, state.rooms);
            needs_range = true;
        } else {
            state.has_inner_conditions = true;
        }
    }
    for (const Term room : needs_range ? keeps_range : std::vector<Term>())
        merge(state.rooms, room);
    return state;
}

SteadyStates::Heat SteadyStates::heat_of(const Loop& loop) const {
    if (loop.has(Attribute::Vectorized)) return Heat::Hot;
    if (loop.has(Attribute::Unrolled))
        return uses_counter(loop.range.begin, Heat::Hot) ? Heat::Hot : Heat::Cold;
    if (!loop.is_serial() || holds_loop(loop.body, std::not_fn(is_copied))) return Heat::Cold;
    // A clamp breaks no chain of carried loads, but each part would fill its chains anew.
    if (loop.has(Attribute::Carry) && !loop.body.contains(Op::For)) return Heat::Cold;
    const bool has_vectors = is_in_vector() || holds_loop(loop.body, [](const Loop& each) {
                                 return static_cast<bool>(each.has(Attribute::Vectorized));
                             });
    const bool is_window = constant_extent(loop.range).value_or(INT64_MAX) <= widest_window;
    return has_vectors && is_window ? Heat::Warm : Heat::Hot;
}

bool SteadyStates::uses_counter(Term term, Heat least) const {
    return std::ranges::any_of(around_, [&](const Around& each) {
        return each.heat >= least && uses(term, each.counter);
    });
}

bool SteadyStates::is_in_vector() const {
    return std::ranges::any_of(around_, &Around::is_vector);
}

// With each choice that counters of that heat take part in made in the usual way, inner ones first.
Term SteadyStates::resolved(Term expression, Heat least, std::vector<Term>& rooms) {
    uint64_t counter_bits = 0;
    for (const Around& each : around_)
        counter_bits |= each.heat >= std::min(least, Heat::Warm) ? each.counter.variable_bits() : 0;
    const auto may_choose = [&](Term each) {
        return each.contains(choices) && (each.variable_bits() & counter_bits) != 0;
    };
    return transform(expression, may_choose, [&](Term node) {
        if (const auto choice = Select::match(node)) {
            const Term condition = canonicalised(choice->condition);
            if (!condition.is(Op::Const)) return node;
            return condition.is_constant(1) ? choice->then : choice->otherwise;
        }
        const bool divides = (node.is(Op::Div) || node.is(Op::Mod)) && !node.right().is(Op::Const);
        if ((bit(node.op()) & choices) == 0 || node.last().type() != Elem::Index ||
            node.reads_memory() ||
            !uses_counter(node, divides ? std::min(least, Heat::Warm) : least))
            return node;
        std::vector<Term> needed;
        const Term usual = usual_choice(node, needed);
        std::vector<Term> parts;
        for (const Term each : needed) add_room(each, parts);
        for (const Term room : parts) {
            for (const Around& each : around_) {
                if (each.heat != Heat::Cold && !linear_in(room, each.counter)) return node;
            }
        }
        for (const Term room : parts) merge(rooms, room);
        return usual;
    });
}

Range SteadyStates::resolved(Range range, Heat least, std::vector<Term>& rooms) {
    const Term begin = resolved(range.begin, least, rooms);
    return {begin, resolved(range.end, least, rooms)};
}

// The node itself if it has no usual choice.
Term SteadyStates::usual_choice(Term node, std::vector<Term>& rooms) const {
    TermMap<int64_t> values;
    for (const Term operand : node.operands()) {
        const std::optional<int64_t> value = typical(operand);
        if (!value) return node;
        values[operand] = *value;
    }
    const auto value_of = [&](Term operand) { return values.at(operand); };
    const Term a = node.operands().front();
    const Term b = node.last();
    switch (node.op()) {
    case Op::Min:
    case Op::Max: {
        const Term chosen = node.is(Op::Min) ? std::ranges::min(node.operands(), {}, value_of)
                                             : std::ranges::max(node.operands(), {}, value_of);
        for (const Term other : node.operands())
            rooms.push_back(node.is(Op::Min) ? other - chosen : chosen - other);
        return chosen;
    }
    case Op::Lt:
    case Op::Le: {
        const int gap = node.is(Op::Lt) ? 1 : 0;
        const bool holds = Wide{value_of(a)} + gap <= value_of(b);
        rooms.push_back(holds ? b - a - gap : a - b + (gap - 1));
        return node.context().truth(holds);
    }
    case Op::Abs: return rooms.emplace_back(value_of(a) < 0 ? -a : a);
    default:
        // A coordinate that is wrapped or mirrored usually lies in the first period.
        if (value_of(a) < 0 || value_of(a) >= value_of(b)) return node;
        rooms.insert(rooms.end(), {a, b - a - 1});
        return node.is(Op::Mod) ? a : like(a, 0);
    }
}

std::optional<int64_t> SteadyStates::typical(Term index) const {
    const std::optional<Scalar> value =
        index.reads_memory() ? std::nullopt : evaluate(index, typical_);
    return value ? std::optional(value->bits) : std::nullopt;
}

// Adds rooms that together say the same, and are linear in the counters if they can be.
void SteadyStates::add_room(Term room, std::vector<Term>& rooms, int depth) const {
    room = canonicalised(room);
    for (const Term summand : depth < deepest_room ? list_operands(Op::Add, room) : Terms()) {
        const auto [atom, coefficient] = summand_of(summand);
        if (!atom || !atom.contains(choices) || rooms.size() == most_rooms || !moves(atom))
            continue;
        const Term rest = room - summand;
        if (atom.is(coefficient > 0 ? Op::Min : Op::Max)) {
            for (const Term each : atom.operands())
                add_room(rest + each * coefficient, rooms, depth + 1);
            return;
        }
        if (!atom.is(Op::Div) || !atom.right().is(Op::Const) || atom.right().payload() < 1)
            continue;
        const Term divisor = atom.right();
        if (coefficient == 1) return add_room(rest * divisor + atom.left(), rooms, depth + 1);
        if (coefficient == -1)
            return add_room((rest + 1) * divisor - 1 - atom.left(), rooms, depth + 1);
    }
    merge(rooms, room);
}

}  // namespace pleat
