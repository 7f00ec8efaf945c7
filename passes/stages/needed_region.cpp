#include "passes/stages/needed_region.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/source_map.h"
#include "passes/stages/schedule.h"

namespace pleat {
namespace {

// A region this wide comes of a 32-bit value used as a coordinate, or as the end of a range.
constexpr int64_t implausible_extent = (int64_t{1} << 31) - (1 << 16);

bool has_floats(Term term) {
    return std::ranges::any_of(post_order(term), [](Term each) { return floats.has(each.elem()); });
}

// Nothing is known of where the other end lies, so the extent does not show it.
bool is_open_on_one_side(Term end, Term other) {
    return end.is(Op::Const) &&
           Interval::point(end.payload()).magnitude() >= implausible_extent / 2 &&
           has_floats(other);
}

bool is_vast(Compilation& compilation, const Region& region) {
    return std::ranges::any_of(region, [&](const Range& range) {
        // In code that never runs, an extent is known to be both large and small.
        return (is_open_on_one_side(range.begin, range.end) ||
                is_open_on_one_side(range.end, range.begin) ||
                compilation.known(implausible_extent <= range.extent())) &&
               !compilation.known(range.extent() < implausible_extent);
    });
}

bool is_test_of_float_inputs(const Pipeline& pipeline, Term condition) {
    const auto is_on_entry = [&](Term each) { return is_given(pipeline, each); };
    return !condition.reads_memory() &&
           std::ranges::all_of(free_variables(condition), is_on_entry) && has_floats(condition);
}

Region settled(Compilation& compilation, Region region, Term condition, bool holds) {
    const auto decided = [&](Term end) {
        return transform(end, Op::Select, [&](Term each) {
            const Select choice = Select::of(each);
            return choice.condition != condition ? each : holds ? choice.then : choice.otherwise;
        });
    };
    for (Range& range : region)
        range = compilation.simplify(Range{decided(range.begin), decided(range.end)});
    return region;
}

}  // namespace

NeededRegion needed_region(Compilation& compilation, Term statement, Term stage, Accesses access) {
    Pipeline& pipeline = compilation.pipeline;
    const std::optional<Box> box = footprint_box(compilation, statement, stage, access);
    const std::optional<Region> found = box ? region_of(compilation, *box) : std::nullopt;
    if (!found || is_vast(compilation, *found)) {
        throw Error(
            pipeline.location_of(stage),
            fmt::format("'{}' is needed at coordinates that have no useful bounds", stage.name()),
            "clamp the coordinate, or leave the stage inlined");
    }
    // Float coordinates have tight bounds only for ordinary factors. Others would fill the memory.
    NeededRegion needed{*found, {}};
    for (const Term each : find_all(list(stage.context(), *found), Op::Select)) {
        const Term condition = Select::of(each).condition;
        if (!is_test_of_float_inputs(pipeline, condition) ||
            !is_vast(compilation, settled(compilation, needed.region, condition, false)))
            continue;
        needed.region = settled(compilation, needed.region, condition, true);
        const std::string message = fmt::format(
            "the coordinates of '{}' have no bounds: a float in them is NaN or over 2^32, or a "
            "divisor is next to 0",
            stage.name());
        needed.checks.push_back(
            source_map_of(pipeline).placed(check(condition, message), pipeline.location_of(stage)));
    }
    return needed;
}

}  // namespace pleat
