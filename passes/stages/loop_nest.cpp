#include "passes/stages/loop_nest.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "passes/analysis/footprint.h"

namespace pleat {
namespace {

// A loop as written, or a part of one that a split made.
struct Piece {
    std::vector<size_t> loops;  // The positions of the loops that it ends up as.
    std::optional<std::pair<size_t, size_t>> parts;
    Term factor;
};

// The inner loop of a split runs over the original coordinates, from where the outer one says up to
// the end of the whole. So there is no tail to guard, unless it is reordered outside the outer one.
class NestBuilder {
public:
    NestBuilder(Compilation& compilation, Term stage, const ScheduledDefinition& definition)
        : compilation_(compilation),
          stage_(stage),
          definition_(definition),
          ranges_(definition.dimensions.size()) {}

    // `loops` are those of the definition as written, outermost first.
    Term build(const std::vector<std::pair<Term, Range>>& loops, Term body) {
        split_pieces(loops);
        TermMap<Term> values;
        for (size_t i = 0; i < loops.size(); i++) {
            const auto& [variable, range] = loops[i];
            values[variable] =
                settle(i, {substitute(range.begin, values), substitute(range.end, values)});
        }
        body = substitute(body, values);
        for (size_t position = ranges_.size(); position-- > 0;) {
            for (auto guard = guards_.rbegin(); guard != guards_.rend(); ++guard) {
                if (guard->position == position)
                    body = let(guard->variable, guard->value,
                               if_then(guard->variable < guard->end, body));
            }
            body = loop_at(position, body);
        }
        return body;
    }

private:
    struct Guard {
        size_t position;
        Term variable;
        Term value;
        Term end;
    };

    void split_pieces(const std::vector<std::pair<Term, Range>>& loops) {
        std::map<std::string, size_t, std::less<>> named;
        pieces_.resize(loops.size());
        for (size_t i = 0; i < loops.size(); i++) named[std::string(loops[i].first.name())] = i;
        for (const Split& split : definition_.splits) {
            const size_t whole = named.at(split.whole);
            pieces_[whole].parts = {pieces_.size(), pieces_.size() + 1};
            pieces_[whole].factor = split.factor;
            named[split.outer] = pieces_.size();
            named[split.inner] = pieces_.size() + 1;
            pieces_.resize(pieces_.size() + 2);
        }
        for (size_t position = 0; position < ranges_.size(); position++)
            pieces_[named.at(definition_.dimensions[position].name)].loops = {position};
        for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
            if (!piece->parts) continue;
            piece->loops = pieces_[piece->parts->first].loops;
            for (const size_t position : pieces_[piece->parts->second].loops)
                piece->loops.push_back(position);
        }
    }

    // Gives the piece its range, and returns its value.
    Term settle(size_t number, Range range) {
        const Piece& piece = pieces_[number];
        if (!piece.parts) {
            ranges_[piece.loops[0]] = range;
            return loop_variable(stage_, definition_.dimensions[piece.loops[0]].name);
        }
        const auto [outer, inner] = *piece.parts;
        const Term zero = like(range.begin, 0);
        const Term start =
            range.begin +
            settle(outer, {zero, (range.extent() + piece.factor - 1) / piece.factor}) *
                piece.factor;
        if (std::ranges::max(pieces_[outer].loops) < std::ranges::min(pieces_[inner].loops)) {
            return settle(inner, {start, min(start + piece.factor, range.end)});
        }
        const Term value = start + settle(inner, {zero, piece.factor});
        const Term whole = loop_variable(stage_, fmt::format("whole{}", guards_.size()));
        guards_.push_back({std::ranges::max(piece.loops), whole, value, range.end});
        return whole;
    }

    Term loop_at(size_t position, Term body) {
        const Dimension& dimension = definition_.dimensions[position];
        const Range range = compilation_.simplify(ranges_[position]);
        std::vector<Term> unbound;
        for (size_t inner = position; inner < ranges_.size(); inner++)
            unbound.push_back(loop_variable(stage_, definition_.dimensions[inner].name));
        for (const Guard& guard : guards_) {
            if (guard.position >= position) unbound.push_back(guard.variable);
        }
        for (const Term variable : unbound) {
            if (!uses(range.begin, variable) && !uses(range.end, variable)) continue;
            throw Error(compilation_.pipeline.location_of(stage_),
                        fmt::format("the loop '{}' of '{}' cannot be reordered outside '{}', on "
                                    "which its range depends",
                                    dimension.name, stage_.name(), variable.name()));
        }
        Term attributes = list(body.context(), dimension.attributes);
        if (definition_.carries && is_innermost_serial(position))
            attributes = appended(attributes, attribute(body.context(), Attribute::Carry));
        return Loop{loop_variable(stage_, dimension.name), range, attributes, body}.term();
    }

    bool is_innermost_serial(size_t position) const {
        const auto is_serial = [](const Dimension& each) { return each.attributes.empty(); };
        const auto inner = std::span(definition_.dimensions).subspan(position);
        return is_serial(inner[0]) && std::ranges::none_of(inner.subspan(1), is_serial);
    }

    Compilation& compilation_;
    Term stage_;
    const ScheduledDefinition& definition_;
    std::vector<Piece> pieces_;
    std::vector<Range> ranges_;  // By position.
    std::vector<Guard> guards_;
};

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
    for (const Term each : find_all(provide.term(), Op::Read)) {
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

Term definition_loops(Compilation& compilation, const ScheduledDefinition& definition,
                      const Region& region, bool skips_unneeded = true) {
    const Define& define = definition.define;
    if (define.value.is(Op::Extern)) return extern_call(compilation, define, region);
    const Provide provide = define.provide();
    std::vector<std::pair<Term, Range>> loops;
    for (const Term variable : define.coordinates)
        loops.emplace_back(variable, region[provide.dimension_of(variable)]);
    for (Term loop = define.value; loop.is(Op::For); loop = loop.last())
        loops.emplace_back(Loop::of(loop).variable, Loop::of(loop).range);
    Term body = define.is_update() && skips_unneeded ? only_within(region, define, provide)
                                                     : provide.term();
    if (definition.atomic && define.is_update()) body = transform(body, Op::Provide, atomic);
    return NestBuilder(compilation, define.array, definition).build(loops, body);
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
    std::vector<Term> nests(stage.definitions.size());
    for (size_t i = nests.size(); i-- > 0;) {
        nests[i] = definition_loops(compilation, stage.definitions[i], region);
        if (i == 0) break;
        check_update_order(compilation, stage, stage.definitions[i],
                           definition_loops(compilation, stage.definitions[i], region, false));
        const std::vector<Touch> touches =
            footprint(compilation, nests[i], stage.array, Accesses::Both);
        for (size_t d = 0; d < region.size(); d++) {
            if (stays_within(compilation, touches, d, region[d])) continue;
            Bounds all = Bounds::of(region[d]);
            for (const Touch& touch : touches) all = hull(all, touch.box[d]);
            if (!all.is_bounded()) {
                throw Error(
                    compilation.pipeline.location_of(stage.array),
                    fmt::format("an update of '{}' touches it at coordinates that have no bounds",
                                stage.array.name()),
                    "clamp the coordinate, or take a remainder");
            }
            region[d] = compilation.simplify(all.range());
        }
    }
    produce.body = block(compilation.context(), nests);
    return produce;
}

}  // namespace pleat
