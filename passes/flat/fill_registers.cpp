// A schedule names a number of lanes once, for all machines. Where this one's vectors are wider,
// neighbouring groups of a vectorised loop become one. That is done only if the last group can be
// masked, so a short loop loses nothing and no copy of the body is added.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/reason/bounds.h"
#include "core/reason/walk.h"
#include "passes/flat/marks.h"
#include "passes/flat/maskable.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A shorter loop may be over storage that is held in registers, or that is read back at once.
constexpr int64_t fewest_groups = 2;

int64_t widest_bytes(const Loop& loop) {
    int64_t widest = 1;
    for (const Term each : post_order(loop.body)) {
        if (!is_statement(each) && (floats.has(each.elem()) || integers.has(each.elem())) &&
            each.elem() != Elem::Index && uses(each, loop.variable))
            widest = std::max<int64_t>(widest, byte_width(each.elem()));
    }
    return widest;
}

// The schedule was checked only for iterations of one group. Each must keep to an element of its
// own in every array that is written. Stores are known to be dense.
bool has_independent_iterations(const Loop& loop) {
    TermMap<Term> written_at;
    const std::vector<Term> inner_loops = find_all(loop.body, Op::For);
    for (const Term each : find_all(loop.body, Op::Store)) {
        const Term position = Store::of(each).position;
        const auto moves_it = [&](Term inner) { return uses(position, Loop::of(inner).variable); };
        if (position.reads_memory() || std::ranges::any_of(inner_loops, moves_it) ||
            written_at.try_emplace(array_of(each), position).first->second != position)
            return false;
    }
    return std::ranges::all_of(find_all(loop.body, Op::Load), [&](Term each) {
        const auto written = written_at.find(array_of(each));
        return written == written_at.end() || written->second == Load::of(each).position;
    });
}

// What the groups cover between them, if each starts where the one before it ends.
std::optional<Range> covered(Compilation& compilation, const Loop& groups, int64_t lanes) {
    const Range group = Loop::of(groups.body).range;
    const std::optional<Linear> start = linear_in(group.begin, groups.variable);
    if (!start || start->coefficient != lanes || group.extent().reads_memory() ||
        groups.range.extent().reads_memory())
        return std::nullopt;
    const Range whole =
        compilation.simplify(Range{substitute(group.begin, groups.variable, groups.range.begin),
                                   substitute(group.end, groups.variable, groups.range.end - 1)});
    const FactScope scope(compilation.facts());
    enter_body(compilation.facts(), groups.term());
    if (!compilation.known(eq(group.end, min(group.begin + lanes, whole.end)))) return std::nullopt;
    return whole;
}

// Null if the loop stays as it is.
Term filled(Compilation& compilation, const Loop& groups) {
    if (groups.attributes.arity() > 0 || !groups.body.is(Op::For)) return {};
    const Loop group = Loop::of(groups.body);
    const Term request = group.has(Attribute::Vectorized);
    if (!request || group.attributes.arity() > 1 || uses(group.body, groups.variable)) return {};
    const int64_t asked = request.operand().payload();
    int64_t lanes = compilation.target.preferred_bytes / widest_bytes(group);
    if (lanes <= asked || !std::has_single_bit(static_cast<uint64_t>(asked)) ||
        !has_maskable_body(compilation, group) || !has_independent_iterations(group))
        return {};
    const std::optional<Range> whole = covered(compilation, groups, asked);
    if (!whole) return {};
    const std::optional<int64_t> longest =
        compilation.oracle.upper_bound(compilation.simplify(whole->extent()), Tier::Facts);
    while (longest && lanes > asked && *longest < lanes * fewest_groups) lanes /= 2;
    if (lanes == asked || lanes < fewest_masked_lanes) return {};

    compilation.remark(group.variable,
                       fmt::format("the loop '{}' takes {} lanes, not {}, to fill the registers",
                                   group.variable.name(), lanes, asked));
    const int64_t joined = lanes / asked;
    const Term begin = whole->begin + groups.variable * lanes;
    const Range range{begin, min(begin + lanes, whole->end)};
    const Term wide =
        marked(serial_loop(group.variable, range, group.body), Attribute::Vectorized, lanes);
    const Range count{like(begin, 0), (groups.range.extent() + (joined - 1)) / joined};
    for (LoopRequest& each : compilation.requests) {
        if (each.counter == group.variable && each.attribute == request)
            each.attribute = Loop::of(wide).has(Attribute::Vectorized);
    }
    return compilation.simplify(serial_loop(groups.variable, count, wide));
}

}  // namespace

void fill_registers(Compilation& compilation) {
    if (!compilation.target.has_masks) return;
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Loop loop = Loop::of(statement);
        if (loop.has(Attribute::Vectorized)) return statement;
        const Term wider = filled(compilation, loop);
        return wider ? wider : compilation.rewrite_inside(statement, Op::For, visit);
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
