// Gives the steady state a version of its own, by splitting the range of a loop or by a test around
// a tile. All versions have the same body: it is the simplifier that removes tails, clamps and
// tests, from the facts that hold in each. So a wrong guess costs speed, never correctness.
#include <fmt/format.h>

#include <algorithm>

#include "core/reason/bounds.h"
#include "passes/flat/marks.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// In operators. Each edge of a smaller body is simplified apart, often to a single statement.
constexpr int largest_repeated = 500;

bool is_boundary(Term node) {
    if (node.elem() != Elem::Index || node.reads_memory()) return false;
    return node.is(Op::Min) || node.is(Op::Max) || node.is(Op::Abs) ||
           (node.is(Op::Mod) && !node.right().is(Op::Const));
}

// Whether vectors would have to gather from clamped or wrapped positions.
bool loads_at_boundary(const Loop& loop) {
    const auto moves = [&](Term each) { return is_boundary(each) && uses(each, loop.variable); };
    std::vector<Term> positions;
    for (const Term each : find_all(loop.body, Op::Load))
        positions.push_back(Load::of(each).position);
    return std::ranges::any_of(post_order(list(loop.body.context(), positions)), moves);
}

bool has_ragged_lanes(const Loop& loop) {
    return std::ranges::any_of(find_all(loop.body, Op::For), [&](Term inner) {
        return Loop::of(inner).has(Attribute::Tail) &&
               uses(Loop::of(inner).range.extent(), loop.variable);
    });
}

// What seldom runs is kept small. A scalar loop is about as fast as one that gathers.
Term as_edge(Term statement) {
    return transform(statement, Op::For, [](Term each) {
        const Loop loop = Loop::of(each);
        const bool may_gather = loop.has(Attribute::Vectorized) ||
                                (loop.attributes.arity() == 0 && !loop.body.contains(Op::For));
        const bool is_ragged = loop.has(Attribute::Unrolled) && !constant_extent(loop.range);
        return is_ragged || (may_gather && (loads_at_boundary(loop) || has_ragged_lanes(loop)))
                   ? marked(each, Attribute::Tail)
                   : each;
    });
}

// A short last group whose length is constant makes a narrower vector, or fewer copies.
Term narrowed(Term statement) {
    const Loop loop = Loop::of(statement);
    const int64_t extent = loop.copies() > 0 ? constant_extent(loop.range).value_or(0) : 0;
    if (extent < 2 || extent >= loop.copies()) return statement;
    return marked(statement, kind_of(loop.copying()), extent);
}

class Partitioner {
public:
    explicit Partitioner(Compilation& compilation)
        : compilation_(compilation),
          context_(compilation.context()),
          states_(compilation.pipeline) {}

    Term visit(Term statement) {
        if (!statement.contains(Op::For)) return statement;
        SteadyState state = states_.of(statement);
        if (state.rooms.empty() && !state.has_inner_conditions) return statement;
        if (statement.is(Op::For))
            return state.has_inner_conditions ? visit_loop(statement)
                                              : unswitched(statement, state.rooms);
        // Only with a version of its own can an array be held in registers.
        if (statement.is(Op::Allocate) &&
            find_attribute(attributes_of(statement), Attribute::Stack)) {
            std::erase_if(state.rooms, [&](Term room) { return !states_.moves(room); });
            if (!state.rooms.empty()) return unswitched(statement, state.rooms);
        }
        return visit_children(statement);
    }

private:
    Term visit_children(Term statement) {
        return compilation_.map_children(statement, [&](Term child) { return visit(child); });
    }

    Term visit_loop(Term statement) {
        const Loop loop = Loop::of(statement);
        const SteadyStates::Inside inside(states_, loop);
        const SteadyState& body = states_.of(loop.body);
        const bool is_plain = without_attribute(loop.attributes, Attribute::Carry).arity() == 0;
        return is_plain && !body.has_inner_conditions ? split(loop, body.rooms)
                                                      : visit_children(statement);
    }

    Term all_hold(const std::vector<Term>& rooms) {
        Term all = context_.truth(true);
        for (const Term room : rooms) all = both(all, 0 <= room);
        return compilation_.simplify(all);
    }

    Term simplified_where(Term condition, Term statement) {
        const FactScope scope(compilation_.facts());
        compilation_.facts().assume(condition);
        return compilation_.simplify(statement);
    }

    Term unswitched(Term statement, const std::vector<Term>& rooms) {
        const Term is_steady = all_hold(rooms);
        if (is_steady.is_constant(0)) return statement;
        const Term steady = [&] {
            const FactScope scope(compilation_.facts());
            compilation_.facts().assume(is_steady);
            const Term simple = compilation_.simplify(statement);
            return simple.is(Op::Allocate) && states_.of(statement).has_inner_conditions
                       ? visit_children(simple)
                       : simple;
        }();
        return is_steady.is_constant(1) ? steady : if_then(is_steady, steady, as_edge(statement));
    }

    Term split(const Loop& loop, const std::vector<Term>& rooms) {
        Bounds steady;
        std::vector<Term> invariant;
        for (const Term room : rooms) {
            if (!uses(room, loop.variable)) invariant.push_back(room);
            steady = meet(steady, solutions(0 <= room, loop.variable).value_or(Bounds()));
        }
        const Term has_steady = all_hold(invariant);
        if ((!steady.low && !steady.high) || has_steady.is_constant(0)) return loop.term();

        const auto [begin, end] = loop.range;
        const Term from = compilation_.simplify(steady.low ? max(begin, steady.low) : begin);
        const Term to = compilation_.simplify(steady.high ? min(end, steady.high + 1) : end);
        const auto over = [&](Range range) {
            return Loop{loop.variable, range, loop.attributes, loop.body}.term();
        };
        const Range first = compilation_.simplify(Range{begin, min(from, end)});
        const Range last =
            compilation_.simplify(Range{select(has_steady, max(from, to), from), end});
        const Term middle = simplified_where(has_steady, over({from, to}));
        const auto guarded = [&](Term condition) {
            return condition.is_constant(1) ? middle : if_then(condition, middle);
        };
        const auto may_run = [&](Range edge) {
            return !compilation_.known(edge.end <= edge.begin);
        };
        const bool is_large = loop.body.contains(Op::For) || loop.body.size() > largest_repeated;
        if (!is_large || !may_run(first) || !may_run(last))
            return block({as_edge(compilation_.simplify(over(first))), guarded(has_steady),
                          as_edge(compilation_.simplify(over(last)))});

        // The two edges share one copy of a large body.
        const Term side = context_.fresh(fmt::format("{}.side", loop.variable.name()));
        const Term is_first = eq(side, 0);
        const Range edge{select(is_first, first.begin, last.begin),
                         select(is_first, first.end, last.end)};
        return marked(
            serial_loop(side, {context_.index(0), context_.index(2)},
                        block({as_edge(over(edge)), guarded(both(is_first, has_steady))})),
            Attribute::Tail);
    }

    Compilation& compilation_;
    Context& context_;
    SteadyStates states_;
};

}  // namespace

void partition_loops(Compilation& compilation) {
    Term& body = compilation.pipeline.body;
    body = transform(Partitioner(compilation).visit(body), Op::For, narrowed);
}

}  // namespace pleat
