#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/stage_inliner.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A stage that inlining has made this large is stored, if that can be seen to be harmless.
constexpr size_t largest_repeated_value = 1'200;
// Once a program has shown that it grows so, the rest of it is cut finer.
constexpr size_t largest_after_that = 300;
constexpr int64_t farthest_tap = 1'024;

// Whether the coordinate is the variable, shifted a little and clamped to sizes.
bool is_tap(Term coordinate, Term variable, Terms sizes) {
    const std::vector<Term> all = post_order(coordinate);
    return coordinate.size() < 32 && std::ranges::all_of(all, [&](Term each) {
               if (each.is(Op::Const))
                   return -farthest_tap <= each.payload() && each.payload() <= farthest_tap;
               if (each.is(Op::Var)) return each == variable || std::ranges::count(sizes, each) > 0;
               return each.is(Op::Add) || each.is(Op::Sub) || each.is(Op::Min) || each.is(Op::Max);
           });
}

// The stages that are read several times, and only by stencils all the way to a stored stage. The
// box around what is read of one is then bounded, and hardly larger than that stage's.
TermSet shared_by_stencils(const Pipeline& pipeline, const StageInliner& inliner) {
    const std::vector<Term> sizes = pipeline.sizes();
    const Terms items = list_operands(Op::Block, pipeline.body);
    TermSet irregular;
    TermMap<int> reads;
    for (auto item = items.rbegin(); item != items.rend(); ++item) {
        const std::optional<Define> reader =
            Define::match(*item) ? std::optional(Define::of(*item)) : std::nullopt;
        const bool has_box = reader && !reader->is_update() &&
                             !(inliner.inlines(reader->array) && irregular.contains(reader->array));
        for (const Term each : find_all(*item, Op::Read)) {
            const Terms at = coordinates_of(each);
            reads[array_of(each)]++;
            if (!has_box ||
                !std::ranges::equal(at, reader->coordinates, [&](Term coordinate, Term variable) {
                    return is_tap(coordinate, variable, sizes);
                }))
                irregular.insert(array_of(each));
        }
    }
    TermSet shared;
    for (const auto& [stage, count] : reads) {
        if (count > 1 && !irregular.contains(stage)) shared.insert(stage);
    }
    return shared;
}

}  // namespace

void inline_stages(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    StageInliner inliner(compilation);
    std::optional<TermSet> shared;
    size_t largest = largest_repeated_value;
    const auto is_better_stored = [&](const Define& stage) {
        if (std::cmp_less_equal(stage.value.size(), largest)) return false;
        if (!shared) shared = shared_by_stencils(pipeline, inliner);
        return shared->contains(stage.array) && post_order(stage.value).size() > largest;
    };
    std::vector<Term> items;
    // In order, so that a long chain needs no deep recursion.
    for (const Term item : list_operands(Op::Block, pipeline.body)) {
        if (!item.is(Op::Define) || !inliner.inlines(array_of(item))) {
            items.push_back(inliner.expanded(item));
            continue;
        }
        const Define& stage = inliner.definition(array_of(item));
        if (!is_better_stored(stage)) continue;
        items.push_back(stage.term());
        inliner.keep(stage.array);
        pipeline.schedule.push_back(
            {stage.array, -1, "compute_root", {}, pipeline.location_of(stage.array)});
        compilation.remark(
            stage.array,
            fmt::format(
                "'{}' is computed at the root: inlined, each read of it would have over {} terms",
                stage.array.name(), std::exchange(largest, largest_after_that)));
    }
    pipeline.body = block(compilation.context(), items);
}

}  // namespace pleat
