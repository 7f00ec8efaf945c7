// Splits a loop into a first, a steady and a last part, so that in the steady part every vector is
// full and no clamp or boundary test is left. The three parts have the same body: it is the
// simplifier that removes the tests, from the facts that each range gives it. So a wrong guess at
// what is steady costs speed, never correctness.
#include <algorithm>

#include "core/reason/bounds.h"
#include "core/term/canonical.h"
#include "core/term/evaluate.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int64_t typical_size = 1000;
constexpr int deepest_partition = 2;
// Looking at a loop costs as much as all that is around and inside it.
constexpr int deepest_nest = 32;

// The number of lanes or copies, or 0 for a loop that will stay a loop.
int64_t copies_of(const Loop& loop) {
    const Term mark = loop.has(Attribute::Vectorized) ? loop.has(Attribute::Vectorized)
                                                      : loop.has(Attribute::Unrolled);
    return mark ? mark.operand().payload() : 0;
}

class Partitioner {
public:
    explicit Partitioner(Compilation& compilation) : compilation_(compilation) {
        for (const Term size : compilation.pipeline.sizes())
            typical_[size] = {Elem::Index, typical_size};
        for (const Parameter& input : compilation.pipeline.inputs) {
            if (!input.variable.type().is_array())
                typical_[input.variable] =
                    *convert({Elem::Index, typical_size}, input.variable.elem());
        }
    }

    Term visit(Term statement, int depth, int loops_around = 0) {
        if (loops_around == deepest_nest) return statement;
        const Loop loop = Loop::of(statement);
        const auto inside = [&](Term each, int inner_depth) {
            return compilation_.rewrite_inside(each, Op::For, [&](Term inner) {
                return visit(inner, inner_depth, loops_around + 1);
            });
        };
        note_midpoint(loop);
        // A clamp breaks no chain of carried loads, but each part would fill its chains anew.
        const bool is_plain =
            (loop.body.contains(Op::For) ? without_attribute(loop.attributes, Attribute::Carry)
                                         : loop.attributes)
                .arity() == 0;
        const bool is_eligible =
            is_plain && depth < deepest_partition && !loop.range.extent().reads_memory();
        const Bounds steady = is_eligible ? steady_range(loop) : Bounds();
        if (!steady.low && !steady.high) return inside(statement, depth);

        const auto [begin, end] = loop.range;
        const Term from = steady.low ? max(begin, steady.low) : begin;
        const Term to = steady.high ? min(end, steady.high + 1) : end;
        const auto over = [&](Range range) {
            return compilation_.simplify(
                Loop{loop.variable, range, loop.attributes, loop.body}.term());
        };
        const auto steady_part = [&](Term each) { return inside(each, depth + 1); };
        return block({over({begin, min(from, end)}),
                      compilation_.rewrite(over({from, to}), Op::For, steady_part),
                      over({max(from, to), end})});
    }

private:
    void note_midpoint(const Loop& loop) {
        typical_[loop.variable] = evaluate((loop.range.begin + loop.range.end) / 2, typical_)
                                      .value_or(Scalar{Elem::Index, 0});
    }

    // The values of the loop's variable for which all the usual conditions hold.
    Bounds steady_range(const Loop& loop) {
        const std::vector<Term> inner = find_all(loop.body, Op::For);
        const bool is_innermost =
            std::ranges::all_of(inner, [](Term each) { return copies_of(Loop::of(each)) > 0; });
        TermSet bound_inside;
        for (const Term each : post_order(loop.body, is_statement))
            bound_inside.insert(bound_variables(each).begin(), bound_variables(each).end());

        std::vector<Term> usual;
        for (auto each = inner.rbegin(); each != inner.rend(); ++each) {
            const Loop lanes = Loop::of(*each);
            note_midpoint(lanes);
            if (copies_of(lanes) > 0) add_full(lanes, usual);
        }
        if (is_innermost) add_boundary_tests(loop.body, usual);

        Bounds steady;
        for (Term room : usual) {
            for (const Term each : is_innermost ? inner : std::vector<Term>()) {
                const Loop lanes = Loop::of(each);
                if (room)
                    room =
                        bounds_over(compilation_.simplify(room), lanes.variable,
                                    {lanes.range.begin, lanes.range.begin + (copies_of(lanes) - 1)},
                                    compilation_.oracle)
                            .low;
            }
            if (!room) continue;
            room = compilation_.simplify(room);
            const std::vector<Term> variables = free_variables(room);
            if (room.reads_memory() || std::ranges::any_of(variables, [&](Term each) {
                    return bound_inside.contains(each);
                }))
                continue;
            steady = meet(steady, solutions(0 <= room, loop.variable).value_or(Bounds()));
        }
        return steady;
    }

    // Each condition is given as a term that is usually not negative.
    static void add_full(const Loop& lanes, std::vector<Term>& usual) {
        for (const Term end : list_operands(Op::Min, lanes.range.end))
            usual.push_back(end - lanes.range.begin - copies_of(lanes));
    }

    void add_boundary_tests(Term body, std::vector<Term>& usual) const {
        const auto add_order = [&](Term low, Term high, int gap) {
            const std::optional<Scalar> room = evaluate(high - low - gap, typical_);
            if (room) usual.push_back(room->bits >= 0 ? high - low - gap : low - high + (gap - 1));
        };
        for (const Term each : post_order(body, [](Term term) {
                 return term.contains(bit(Op::Min) | bit(Op::Max) | bit(Op::Lt) | bit(Op::Le));
             })) {
            if (each.arity() < 2 || each.left().type() != Elem::Index || each.reads_memory())
                continue;
            if (each.is(Op::Lt) || each.is(Op::Le))
                add_order(each.left(), each.right(), each.is(Op::Lt) ? 1 : 0);
            if (!each.is(Op::Min) && !each.is(Op::Max)) continue;
            const auto typical = [&](Term operand) {
                return evaluate(operand, typical_).value_or(Scalar()).bits;
            };
            const Term chosen = each.is(Op::Min) ? std::ranges::min(each.operands(), {}, typical)
                                                 : std::ranges::max(each.operands(), {}, typical);
            for (const Term other : each.operands())
                usual.push_back(each.is(Op::Min) ? other - chosen : chosen - other);
        }
    }

    Compilation& compilation_;
    TermMap<Scalar> typical_;  // Plausible values, from the middle of each loop.
};

}  // namespace

void partition_loops(Compilation& compilation) {
    Partitioner partitioner(compilation);
    compilation.pipeline.body = compilation.rewrite(
        compilation.pipeline.body, Op::For, [&](Term loop) { return partitioner.visit(loop, 0); });
}

}  // namespace pleat
