// Makes one vectorised loop of two that are nested. If their elements lie one after another, as
// packed pixels do, the two become one loop of all the lanes. Otherwise one of them is unrolled.
#include <fmt/format.h>

#include "passes/flat/marks.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// An inner loop with fewer lanes, such as one over three channels, makes poor vectors.
constexpr int64_t fewest_useful_lanes = 4;

// 0 unless it is a vectorised loop.
int64_t lanes_of(Term statement) {
    const Term request =
        statement.is(Op::For) ? Loop::of(statement).has(Attribute::Vectorized) : Term();
    return request ? request.operand().payload() : 0;
}

// Null unless the body depends on the counters only through `outer * lanes + inner`.
Term collapsed(Compilation& compilation, const Loop& outer) {
    const int64_t row = lanes_of(outer.body);
    const int64_t lanes = row * lanes_of(outer.term());
    if (row == 0 || lanes > max_lanes) return {};
    const Loop inner = Loop::of(outer.body);
    if (uses(inner.range.extent(), outer.variable) || inner.range.extent().reads_memory() ||
        outer.range.begin.reads_memory() || !compilation.known(eq(inner.range.extent(), row)))
        return {};
    const Term moved = substitute(
        inner.body, {{outer.variable, outer.variable + 1}, {inner.variable, inner.variable - row}});
    if (compilation.simplify(moved) != compilation.simplify(inner.body)) return {};
    // Counting from the first row keeps each part of a position as small as it was.
    const Range range{inner.range.begin, inner.range.begin + outer.range.extent() * row};
    const Term body = substitute(inner.body, outer.variable, outer.range.begin);
    return marked(serial_loop(inner.variable, compilation.simplify(range), body),
                  Attribute::Vectorized, lanes);
}

Term joined(Compilation& compilation, Term loop) {
    int64_t widest = 0;
    for (const Term each : find_all(body_of(loop), Op::For))
        widest = std::max(widest, lanes_of(each));
    if (widest == 0) return loop;
    const Term counter = Loop::of(loop).variable;
    const auto remark = [&](std::string_view text) {
        compilation.remark(counter, fmt::format("the loop '{}' {}", counter.name(), text));
    };
    if (const Term one = collapsed(compilation, Loop::of(loop))) {
        remark(fmt::format("and the one inside it make one vector of {} lanes", lanes_of(one)));
        return one;
    }
    if (widest >= std::min(fewest_useful_lanes, lanes_of(loop))) {
        remark(fmt::format("makes {} vectors of the loop inside it", lanes_of(loop)));
        return marked(loop, Attribute::Unrolled, lanes_of(loop));
    }
    remark("makes one vector for each iteration of the loop inside it");
    return with_body(
        loop, transform(body_of(loop), Op::For, [](Term each) {
            return lanes_of(each) > 0 ? marked(each, Attribute::Unrolled, lanes_of(each)) : each;
        }));
}

}  // namespace

void join_vector_loops(Compilation& compilation) {
    const std::function<Term(Term)> visit = [&](Term statement) {
        if (!body_of(statement).contains(Op::For)) return statement;
        statement = compilation.rewrite_inside(statement, Op::For, visit);
        return lanes_of(statement) > 0 ? joined(compilation, statement) : statement;
    };
    const auto holds_another = [](Term each) {
        return lanes_of(each) > 0 &&
               std::ranges::any_of(find_all(body_of(each), Op::For), lanes_of);
    };
    Term& body = compilation.pipeline.body;
    if (std::ranges::any_of(find_all(body, Op::For), holds_another))
        body = compilation.rewrite(body, Op::For, visit);
}

}  // namespace pleat
