#include "passes/arrays/environment.h"

#include <fmt/format.h>

#include "core/ir/source_map.h"
#include "passes/analysis/stage_inliner.h"
#include "passes/arrays/normalise.h"

namespace pleat {

Environment::Environment(Compilation& compilation, Sharer& out, std::function<Term(Term)> operation)
    : compilation_(compilation), out_(out), operation_(std::move(operation)) {
    const Pipeline& pipeline = compilation.pipeline;
    for (const auto& [variable, shape] : pipeline.inputs) {
        if (!shape.empty()) values_[variable] = whole(variable, shape);
    }
    if (!pipeline.body.contains(Op::Define)) return;
    StageInliner inliner(compilation);
    for (const Term item : top_level(pipeline).items) {
        for (const Term access : item.is(Op::Define) ? Values() : find_all(item, Op::Read)) {
            if (const Term array = array_of(access); inliner.inlines(array))
                inlined_stages_.emplace(array, inliner.definition(array));
        }
    }
}

void Environment::set(Term variable, Term value) {
    const auto [entry, is_new] = values_.try_emplace(variable, value);
    const bool changes =
        is_new ? pure_.contains(variable) : std::exchange(entry->second, value) != value;
    if (changes && rank_of(variable) == 0) pure_ = Meanings();
}

// Scalars come first, since the sizes of the arrays may mention them.
void Environment::bind(Terms binders, Terms values) {
    for (size_t i = 0; i < binders.size(); i++) {
        if (rank_of(binders[i]) == 0) set(binders[i], values[i]);
    }
    for (size_t i = 0; i < binders.size(); i++) {
        if (rank_of(binders[i]) == 0) continue;
        Term value = values[i];
        const Shape shape = shape_of(value);
        const Shape given = sizes_of(binders[i]);
        for (size_t d = 0; d < shape.size(); d++) {
            if (given[d] != collected_size(shape[d]))
                value = slice(value, {value.context().index(0), given[d]}, d);
        }
        set(variable_of(binders[i]), value);
    }
}

Shape Environment::sizes_of(Term binder) {
    Shape shape = shape_of(binder);
    for (Term& each : shape) each = size(each);
    return shape;
}

Term Environment::scalar(Term root, bool checks_reads) {
    if (root.arity() == 0) return values_.contains(root) ? values_.at(root) : root;
    Meanings reading;
    const auto is_open = [&](Term each) {
        if (is_array_op(each.op())) reading[each] = operation_(each);
        return each.reads_memory() && !is_array_op(each.op());
    };
    for (const Term term : post_order(root, is_open)) {
        if (!term.is(Op::Read)) continue;
        Values coordinates;
        for (const Term each : coordinates_of(term))
            coordinates.push_back(out_.simplified(resolved(each, reading)));
        reading[term] = read_of(array_of(term), coordinates, checks_reads);
    }
    return resolved(root, reading);
}

Term Environment::resolved(Term root, Meanings& reading) {
    const auto memo = [&](Term term) -> Meanings& { return term.reads_memory() ? reading : pure_; };
    for (const Term term :
         post_order(root, [&](Term each) { return !memo(each).contains(each); })) {
        Values operands;
        for (const Term each : term.operands()) operands.push_back(memo(each).at(each));
        Term result = term.is(Op::Var) && values_.contains(term) ? values_.at(term)
                                                                 : with_operands(term, operands);
        if (term.is(Op::Part)) result = part(operands.front(), TuplePart::of(term).number);
        if (result.is(Op::Part)) result = out_.read(result);
        memo(term)[term] = result;
    }
    return memo(root).at(root);
}

Term Environment::read_of(Term array, const Values& coordinates, bool is_checked) {
    if (const Term view = find(array)) {
        const Shape shape = is_checked ? shape_of(view) : Shape();
        for (size_t d = 0; d < shape.size(); d++)
            out_.check(Check::of(
                source_map_of(compilation_.pipeline)
                    .guarding(
                        bounds_check(coordinates[d], shape[d],
                                     fmt::format("of '{}', which a stage reads,", array.name())),
                        array)));
        return out_.element_of(view, coordinates);
    }
    const Term access = read(array, coordinates);
    if (const auto stage = inlined_stages_.find(array); stage != inlined_stages_.end())
        return out_.once(access, [&] { return stage_value(stage->second, coordinates); });
    return access.elem() == Elem::Tuple ? access : out_.read(access);
}

// A result of array code may have the name of a coordinate, so what that means is put back.
Term Environment::stage_value(const Define& stage, const Values& coordinates) {
    Values outer;
    for (const Term name : stage.coordinates) outer.push_back(scalar(name));
    bind(stage.coordinates, coordinates);
    const Term value = scalar(stage.value, true);
    bind(stage.coordinates, outer);
    return value;
}

}  // namespace pleat
