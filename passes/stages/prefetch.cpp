#include "passes/stages/prefetch.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/compile/registers.h"
#include "passes/analysis/footprint.h"

namespace pleat {
namespace {

// More would push each other out of the first cache, and the box of a gather can be vast.
constexpr int64_t most_lines = 1024;

Term prefetch_loops(const Region& region, Term array, Term loop) {
    Context& context = array.context();
    int widest = 1;
    for (const Elem elem : context.parts(array.type())) widest = std::max(widest, byte_width(elem));
    std::vector<Term> counters;
    std::vector<Term> point;
    std::vector<Range> ranges;
    for (size_t d = 0; d < region.size(); d++) {
        const int step = d + 1 == region.size() ? cache_line_bytes / widest : 1;
        counters.push_back(context.variable(fmt::format("{}.ahead{}", loop.name(), d)));
        point.push_back(region[d].begin + counters[d] * step);
        ranges.push_back({context.index(0), (region[d].extent() + (step - 1)) / step});
    }
    Term allowed = context.index(most_lines);
    for (auto range = ranges.rbegin(); range != ranges.rend(); ++range) {
        range->end = min(range->end, allowed);
        allowed = allowed / max(range->end, 1);
    }
    return serial_loops(counters, ranges,
                        context.make(Op::Prefetch, Elem::Statement, {read(array, point)}));
}

}  // namespace

Term with_prefetch(Compilation& compilation, Term body, const PrefetchRequest& request) {
    const auto fail = [&](std::string_view reason) {
        throw Error(request.site.where,
                    fmt::format("'{}' cannot be prefetched in '{}': {}", request.array.name(),
                                request.site.loop, reason));
    };
    bool is_placed = false;
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Term counter = Loop::of(statement).variable;
        if (counter.name() != request.site.loop)
            return compilation.rewrite_inside(statement, Op::For, visit);
        return compilation.map_children(statement, [&](Term inside) {
            if (!uses(inside, request.array)) return inside;
            const std::optional<Box> box =
                footprint_box(compilation, inside, request.array, Accesses::Reads);
            const std::optional<Region> region = box ? region_of(compilation, *box) : std::nullopt;
            if (!box) return inside;
            if (!region) fail("the coordinates at which it is read have no bounds");
            is_placed = true;
            const Term ahead = substitute(prefetch_loops(*region, request.array, counter), counter,
                                          counter + request.distance);
            return block({ahead, inside});
        });
    };
    body = compilation.rewrite(body, Op::For, visit);
    if (!is_placed) fail("no such loop reads it from storage that is outside the loop");
    return body;
}

}  // namespace pleat
