#include "passes/stages/prefetch.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/compile/target_traits.h"
#include "passes/analysis/footprint.h"
#include "passes/stages/updates.h"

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

std::string refusal(const PrefetchRequest& request, std::string_view reason) {
    return fmt::format("'{}' cannot be prefetched in '{}': {}", request.array.name(),
                       request.site.loop, reason);
}

class PrefetchPlacer {
public:
    PrefetchPlacer(Compilation& compilation, const PrefetchRequest& request)
        : compilation_(compilation), request_(request) {}

    Term place(Term body) {
        body = visit(body);
        if (!is_placed_) fail("that loop does not read it from storage that is outside the loop");
        if (!moves_) {
            compilation_.warn(request_.site.where,
                              fmt::format("the prefetch of '{}' is of no use: as far as is known, "
                                          "each iteration of '{}' reads the same part of it",
                                          request_.array.name(), request_.site.loop));
        }
        return body;
    }

private:
    [[noreturn]] void fail(std::string_view reason) const {
        throw Error(request_.site.where, refusal(request_, reason));
    }

    Term visit(Term statement) {
        if (!statement.contains(Op::For)) return statement;
        const std::optional<Loop> loop =
            statement.is(Op::For) ? std::optional(Loop::of(statement)) : std::nullopt;
        const bool is_vector = loop && loop->has(Attribute::Vectorized);
        const bool is_site = loop && loop->variable.name() == request_.site.loop;
        if (is_site && is_vector) return block({hints_for(*loop), statement});
        const bool differs_by_lane = is_vector || (!lanes_.empty() && statement.is(Op::Let));
        if (differs_by_lane) lanes_.push_back(statement);
        const Term result = compilation_.map_children(statement, [&](Term inside) {
            return is_site ? block({hints_for(*loop), inside}) : visit(inside);
        });
        if (differs_by_lane) lanes_.pop_back();
        return result;
    }

    // The hints are for all lanes at once, so that they keep no loop from being widened.
    Term hints_for(const Loop& loop) {
        const std::optional<Region> ahead = read_at(loop, loop.variable + request_.distance);
        if (!ahead) return nothing(compilation_.context());
        is_placed_ = true;
        moves_ |= ahead != read_at(loop, loop.variable);
        return prefetch_loops(*ahead, request_.array, loop.variable);
    }

    std::optional<Region> read_at(Loop loop, Term iteration) {
        loop.body = substitute(loop.body, loop.variable, iteration);
        const Term reads =
            around(lanes_, loop.has(Attribute::Vectorized) ? loop.term() : loop.body);
        if (std::ranges::count(find_all(reads, Op::Realize), request_.array, array_of) > 0)
            return std::nullopt;
        const std::optional<Box> box =
            footprint_box(compilation_, reads, request_.array, Accesses::Reads);
        std::optional<Region> region = box ? region_of(compilation_, *box) : std::nullopt;
        if (box && !region) fail("the coordinates at which it is read have no bounds");
        return region;
    }

    Compilation& compilation_;
    const PrefetchRequest& request_;
    std::vector<Term> lanes_;  // The vectorised loops around this place, and the lets inside those.
    bool is_placed_ = false;
    bool moves_ = false;
};

}  // namespace

Term with_prefetch(Compilation& compilation, Term body, const Stage& stage,
                   const PrefetchRequest& request) {
    const auto is_site = [&](Term loop) {
        return Loop::of(loop).variable.name() == request.site.loop;
    };
    if (std::ranges::any_of(find_all(body, Op::For), is_site))
        return PrefetchPlacer(compilation, request).place(body);
    const std::string message = refusal(request, "the schedule leaves no such loop");
    // A version that never runs may have had it.
    if (std::ranges::all_of(stage.definitions,
                            [](const auto& each) { return each.versions.empty(); }))
        throw Error(request.site.where, message);
    compilation.warn(request.site.where, message);
    return body;
}

}  // namespace pleat
