#include "passes/stages/loop_nest.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/syntax/print.h"
#include "passes/analysis/footprint.h"
#include "passes/stages/nest_builder.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

Term extern_call(Compilation& compilation, const Define& define, const Region& region) {
    std::vector<Term> arguments;
    for (const Term argument : define.value.operands()) {
        if (!argument.is(Op::Window)) {
            arguments.push_back(argument);
            continue;
        }
        Region needed = window_region(argument);
        for (Range& range : needed) {
            range = compilation.simplify(range);
            for (size_t d = 0; d < region.size() && range.begin && range.end; d++) {
                range = {bounds_over(range.begin, define.coordinates[d], Bounds::of(region[d]),
                                     compilation.oracle)
                             .low,
                         bounds_over(range.end, define.coordinates[d], Bounds::of(region[d]),
                                     compilation.oracle)
                             .high};
            }
            if (!range.begin || !range.end) {
                throw Error(compilation.pipeline.location_of(define.array),
                            fmt::format("the region of '{}' that '{}' is handed has no bounds",
                                        array_of(argument).name(), define.array.name()));
            }
        }
        arguments.push_back(window(array_of(argument), needed));
    }
    arguments.push_back(window(define.array, region));
    Term has_work = compilation.context().truth(true);
    for (const Range& range : region) has_work = both(has_work, range.begin < range.end);
    return if_then(has_work, with_operands(define.value, arguments));
}

// An update that reads its stage only where it writes can skip the places that nobody needs.
Term only_within(const Region& region, const Define& update, Provide provide) {
    for (const Term each : find_all(update.value, Op::Read)) {
        if (array_of(each) == provide.array &&
            !std::ranges::equal(coordinates_of(each), provide.coordinates))
            return provide.term();
    }
    const Term old_place = read(provide.array, provide.coordinates);
    std::vector<std::pair<Term, Term>> places;
    std::vector<Term> coordinates = provide.coordinates;
    Term is_needed = provide.array.context().truth(true);
    for (size_t d = 0; d < region.size(); d++) {
        const auto own = std::ranges::find(update.coordinates, provide.coordinates[d]);
        if (own != update.coordinates.end() && provide.dimension_of(*own) == d) continue;
        places.emplace_back(loop_variable(provide.array, fmt::format("place{}", d)),
                            provide.coordinates[d]);
        coordinates[d] = places.back().first;
        is_needed = both(is_needed, region[d].holds(places.back().first));
    }
    if (places.empty()) return provide.term();
    provide.coordinates = coordinates;
    provide.value = transform(provide.value, Op::Read, [&](Term each) {
        return each == old_place ? read(provide.array, provide.coordinates) : each;
    });
    Term guarded = if_then(is_needed, provide.term());
    for (const auto& [variable, value] : places) guarded = let(variable, value, guarded);
    return guarded;
}

enum class Places : bool { All, Needed };

Term version_loops(Compilation& compilation, const ScheduledDefinition& version,
                   const Region& region, Places places) {
    // A test of the stage's own value must be inside the atomic statement.
    const Define define =
        version.atomic ? with_own_tests_as_selects(version.define) : version.define;
    if (define.value.is(Op::Extern)) return extern_call(compilation, define, region);
    const Provide provide = define.provide();
    std::vector<Term> steps;
    for (const Term variable : define.coordinates)
        steps.push_back(
            serial_loop(variable, region[provide.dimension_of(variable)], provide.term()));
    std::ranges::copy(steps_of(define), std::back_inserter(steps));
    Term body = define.is_update() && places == Places::Needed
                    ? only_within(region, define, provide)
                    : provide.term();
    if (version.atomic && define.is_update()) body = transform(body, Op::Provide, atomic);
    return scheduled_nest(compilation, version, steps, body);
}

// Those that may run, in the order in which they are tried. The last runs if no other does, and is
// usually the general one. The rest are left out: what they would read has no sensible bounds.
std::vector<const ScheduledDefinition*> live_versions(Compilation& compilation, const Stage& stage,
                                                      const ScheduledDefinition& general) {
    const std::string_view which = stage.definitions.size() == 1 ? ""
                                   : general.define.is_update()  ? "an update of "
                                                                 : "the first definition of ";
    std::vector<const ScheduledDefinition*> live;
    const FactScope scope(compilation.facts());
    bool is_settled = false;
    for (const ScheduledDefinition& each : general.versions) {
        const Term condition = compilation.simplify(each.condition);
        if (is_settled || compilation.known(negation(condition))) {
            compilation.warn(
                each.specialized_at,
                fmt::format("the version of {}'{}' for {} never runs", which,
                            each.define.array.name(), expression_text(each.condition)));
            continue;
        }
        live.push_back(&each);
        is_settled = compilation.known(condition);
        compilation.facts().assume(compilation.simplify(negation(condition)));
    }
    if (!is_settled) live.push_back(&general);
    return live;
}

// Of what the general version is asked for after the last one that runs was made of it.
void warn_if_overridden(Compilation& compilation, const ScheduledDefinition& general,
                        const ScheduledDefinition& last) {
    const auto warn = [&](const Location& where) {
        if (&last != &general && where.begin > last.specialized_at.begin)
            compilation.warn(
                where, fmt::format("this has no effect: a version of '{}' always runs instead",
                                   general.define.array.name()));
    };
    for (const Dimension& each : general.dimensions) warn(each.scheduled_at);
    for (const Split& each : general.splits) warn(each.where);
    for (const auto& each : {general.carries, general.reordered}) warn(each.value_or(Location()));
}

void warn_if_nothing_carries(Compilation& compilation, Term stage, Term loops) {
    const std::vector<Directive>& schedule = compilation.pipeline.schedule;
    const auto request = std::ranges::find_if(schedule, [&](const Directive& each) {
        return each.stage == stage && each.name == "carry";
    });
    const auto carries = [](Term each) { return !!Loop::of(each).has(Attribute::Carry); };
    if (request != schedule.end() && std::ranges::none_of(find_all(loops, Op::For), carries))
        compilation.warn(
            request->where,
            fmt::format("'{}' carries nothing: no serial loop of it runs", stage.name()));
}

Term definition_loops(Compilation& compilation, const Stage& stage,
                      const ScheduledDefinition& definition, const Region& region) {
    if (definition.define.is_update()) {
        const Term nest = version_loops(compilation, definition, region, Places::All);
        const FactScope scope(compilation.facts());
        if (definition.condition)
            compilation.facts().assume(compilation.simplify(definition.condition));
        for (const ScheduledDefinition& each : definition.versions)
            compilation.facts().assume(compilation.simplify(negation(each.condition)));
        check_update_order(compilation, stage, definition, nest);
    }
    const std::vector<const ScheduledDefinition*> versions =
        live_versions(compilation, stage, definition);
    warn_if_overridden(compilation, definition, *versions.back());
    Term loops;
    for (auto each = versions.rbegin(); each != versions.rend(); ++each) {
        const Term own = *each == &definition
                             ? version_loops(compilation, definition, region, Places::Needed)
                             : definition_loops(compilation, stage, **each, region);
        loops = loops ? if_then((*each)->condition, own, loops) : own;
    }
    return loops;
}

void note_multiples(const ScheduledDefinition& definition, std::vector<int64_t>& multiples) {
    constexpr int64_t largest = 1 << 20;
    for (const Split& split : definition.splits) {
        if (split.tail != TailStrategy::RoundUp) continue;
        int64_t& multiple = multiples[definition.define.provide().dimension_of(split.coordinate)];
        multiple = std::lcm(multiple, split.factor.payload());
        if (multiple > largest)
            throw Error(split.where, fmt::format("round_up adds at most {} elements", largest));
    }
    for (const ScheduledDefinition& each : definition.versions) note_multiples(each, multiples);
}

// What each extent is rounded up to. All definitions cover the same, so what they add is right too.
std::vector<int64_t> multiples_of(const Stage& stage) {
    std::vector<int64_t> multiples(stage.array.type().rank, 1);
    for (const ScheduledDefinition& each : stage.definitions) note_multiples(each, multiples);
    return multiples;
}

Range rounded_up(Range range, int64_t multiple) {
    if (multiple == 1) return range;
    return {range.begin, range.begin + (range.extent() + (multiple - 1)) / multiple * multiple};
}

}  // namespace

Produce produce_stage(Compilation& compilation, const Stage& stage) {
    Produce produce;
    produce.array = stage.array;
    for (const Term coordinate : stage.definitions[0].define.coordinates) {
        produce.variables.push_back(
            {loop_variable(stage.array, fmt::format("{}.begin", coordinate.name())),
             loop_variable(stage.array, fmt::format("{}.end", coordinate.name()))});
    }
    // From the last update back: each needs the one before it wherever it reads or writes.
    Region region = produce.region = produce.variables;
    const std::vector<int64_t> multiples = multiples_of(stage);
    for (size_t d = 0; d < region.size(); d++) region[d] = rounded_up(region[d], multiples[d]);
    std::vector<Term> nests(stage.definitions.size());
    for (size_t i = nests.size(); i-- > 0;) {
        nests[i] = definition_loops(compilation, stage, stage.definitions[i], region);
        if (i == 0) break;
        const std::vector<Touch> touches =
            footprint(compilation, nests[i], stage.array, Accesses::Both);
        for (size_t d = 0; d < region.size(); d++) {
            if (stays_within(compilation, touches, d, region[d])) continue;
            Bounds all = Bounds::of(region[d]);
            for (const Touch& touch : touches) all = hull(all, touch.box[d]);
            if (!all.is_bounded()) {
                throw Error(
                    stage.definitions[i].where,
                    fmt::format("an update of '{}' touches it at coordinates that have no bounds",
                                stage.array.name()),
                    "clamp the coordinate, or take a remainder");
            }
            region[d] = rounded_up(compilation.simplify(all.range()), multiples[d]);
        }
    }
    produce.body = block(compilation.context(), nests);
    warn_if_nothing_carries(compilation, stage.array, produce.body);
    return produce;
}

}  // namespace pleat
