#include "passes/arrays/lower.h"

#include <algorithm>

#include "passes/arrays/elements.h"
#include "passes/arrays/storage_plan.h"

namespace pleat {

Lowerer::Lowerer(Compilation& compilation)
    : compilation(compilation), out(compilation), labels(compilation.pipeline) {}

Term Lowerer::lowered(Term value) const {
    const auto meaning = [&](Term variable, Term otherwise) {
        const auto found = values_.find(variable);
        return found == values_.end() ? otherwise : found->second;
    };
    return transform(
        value, [](Term each) { return each.contains(Op::Var); },
        [&](Term each) {
            if (each.is(Op::Var)) return each.type().is_array() ? each : meaning(each, each);
            if (each.is(Op::Whole)) return meaning(variable_of(each), each);
            if (each.is(Op::Read) && values_.contains(array_of(each)))
                return element(values_.at(array_of(each)), values_of(coordinates_of(each)));
            return each;
        });
}

Values Lowerer::lowered(Terms values) const {
    Values all(values.size());
    std::ranges::transform(values, all.begin(), [&](Term each) { return lowered(each); });
    return all;
}

void Lowerer::run(const Body& given, const Destinations& wanted,
                  const std::function<void(Term, const StoragePlan&)>& special) {
    const Body body = with_reads_first(given);
    TermSet owned;
    for (const Term each : wanted.previous) {
        if (each && rank_of(each) > 0) owned.insert(variable_of(each));
    }
    StoragePlan plan(body, owned, pinned);
    for (size_t i = 0; i < wanted.places.size(); i++) {
        if (!wanted.places[i] || rank_of(wanted.places[i]) == 0) continue;
        if (i < wanted.previous.size() && wanted.previous[i]) {
            plan.allow_overwriting(body.results[i], wanted.previous[i]);
        } else {
            plan.want(body.results[i], wanted.places[i], [&](Term size) { return lowered(size); });
        }
    }
    for (const Term item : body.items) special ? special(item, plan) : lower_item(item, plan);
}

// A result may be a view of what another destination holds, as when a loop swaps two arrays.
void Lowerer::run_into(const Body& body, const Destinations& destinations) {
    run(body, destinations);
    const Values& places = destinations.places;
    Values results = lowered(body.results);
    for (size_t i = 0; i < results.size(); i++) {
        const Term source = rank_of(results[i]) > 0 ? array_under(results[i]) : Term();
        const auto is_overwritten = [&](size_t j) {
            return array_under(places[j]) == source && results[j] != places[j] &&
                   j < destinations.previous.size() && destinations.previous[j];
        };
        bool is_at_risk = false;
        for (size_t j = 0; j < places.size() && source && results[i] != places[i]; j++)
            is_at_risk |= is_overwritten(j);
        if (!is_at_risk) continue;
        const Term saved = out.scratch("saved", layout_of(results[i]));
        out.store(saved, std::exchange(results[i], saved));
    }
    for (size_t i = 0; i < results.size(); i++) out.store(places[i], results[i]);
}

void Lowerer::combine_into(Term function, const Values& places, const Values& values) {
    const Function parts = Function::of(function);
    for (size_t i = 0; i < places.size(); i++) {
        take(parts.parameters[i], places[i]);
        take(parts.parameters[places.size() + i], values[i]);
    }
    out.serially([&] {
        run_into(parts.body, {places, values_of(Terms(parts.parameters).first(places.size()))});
    });
}

Term Lowerer::place_for(Term binder, const StoragePlan& plan, Term first) {
    if (const Term reused = plan.reused(binder)) return lowered(reused);
    Term place = plan.wanted(binder);
    if (!place) {
        place = out.storage(
            variable_of(binder), {binder.elem(), lowered(shape_of(binder))},
            rank_of(binder) > 0 ? Emitter::Storage::Program : Emitter::Storage::Scratch);
    }
    if (first) out.store(place, lowered(first));
    return place;
}

void Lowerer::lower_item(Term item, const StoragePlan& plan) {
    if (item.is(Op::Check)) return out.add(lowered(item));
    if (item.is(Op::AddInto) || item.is(Op::PutInto)) return add_into(item);
    switch (value_of(item).op()) {
    case Op::Sweep: return lower_sweep(*this, item, plan);
    case Op::With: return update(item, plan);
    case Op::Branch: return branch(item, plan);
    case Op::Repeat: return repeat(item, plan);
    case Op::Accumulate: return accumulate(item, plan);
    default: take(binders_of(item).front(), lowered(value_of(item)));
    }
}

void Lowerer::update(Term item, const StoragePlan& plan) {
    const auto [array, indices, value] = With::of(value_of(item));
    const Term result = binders_of(item).front();
    const Term place = place_for(result, plan, array);
    Term changed = place;
    for (const Term index : lowered(indices)) changed = place_at(changed, index);
    out.store(changed, lowered(value));
    assign(result, place);
}

void Lowerer::branch(Term item, const StoragePlan& plan) {
    const Branch branch = Branch::of(value_of(item));
    Destinations destinations;
    for (const Term binder : binders_of(item)) {
        destinations.places.push_back(place_for(binder, plan));
        destinations.previous.push_back(plan.reused(binder));
    }
    const auto arm = [&](Term body) {
        return [&, body] { run_into(Body::of(body), destinations); };
    };
    out.branch(lowered(branch.condition), arm(branch.then), arm(branch.otherwise));
    take(binders_of(item), destinations.places);
}

void Lowerer::repeat(Term item, const StoragePlan& plan) {
    const Repeat loop = Repeat::of(value_of(item));
    const Function step = Function::of(loop.function);
    const Term counter = step.parameters.front();
    const Terms state = Terms(step.parameters).subspan(1);
    const Terms results = binders_of(item);
    const std::vector<size_t> taken = storage_taken(step);

    // Arrays that take each other's storage are the rows of one buffer, and move on a row each
    // turn.
    struct Home {
        Term storage;
        int64_t row = 0;
        int64_t rows = 1;
    };
    std::vector<Home> homes(state.size());
    const auto places_after = [&](Term turns) {
        Values places;
        for (const auto& [storage, first, rows] : homes)
            places.push_back(rows == 1 ? storage : row(storage, (turns + first) % rows));
        return places;
    };
    for (size_t i = 0; i < state.size(); i++) {
        if (taken[i] == i) homes[i].storage = place_for(results[i], plan, loop.initial[i]);
        if (homes[i].storage) continue;
        std::vector cycle{i};
        while (taken[cycle.back()] != i) cycle.push_back(taken[cycle.back()]);
        Shape shape = lowered(shape_of(results[i]));
        shape.insert(shape.begin(), compilation.context().index(std::ssize(cycle)));
        const Term buffer = out.storage(variable_of(results[i]), {results[i].elem(), shape},
                                        Emitter::Storage::Program);
        for (int64_t r = 0; r < std::ssize(cycle); r++) {
            homes[cycle[r]] = {buffer, r, std::ssize(cycle)};
            out.store(row(buffer, like(counter, r)), lowered(loop.initial[cycle[r]]));
        }
    }
    const Range range{lowered(loop.range.begin), lowered(loop.range.end)};
    out.loop(counter.name(), range, [&](Term index) {
        assign(counter, index);
        const Values places = places_after(index - range.begin);
        take(state, places);
        Destinations next;
        for (const size_t other : taken) {
            next.places.push_back(places[other]);
            next.previous.push_back(state[other]);
        }
        run_into(step.body, next);
    });
    take(results, places_after(max(range.extent(), 0)));
}

void Lowerer::accumulate(Term item, const StoragePlan& plan) {
    const auto [function, array] = Accumulate::of(value_of(item));
    const Function adding = Function::of(function);
    Values places;
    for (const Term binder : binders_of(item))
        places.push_back(place_for(binder, plan, places.empty() ? array : Term()));
    assign(adding.parameters.front(), places.front());
    run_into(adding.body, {values_of(Terms(places).subspan(1))});
    take(binders_of(item), places);
}

void Lowerer::add_into(Term item) {
    const AddInto addition = AddInto::of(item);
    const Term array = lowered(addition.array);
    const Values indices = lowered(addition.indices);
    Term is_inside = item.context().truth(true);
    for (size_t d = 0; d < indices.size(); d++)
        is_inside = both(is_inside, is_below(indices[d], shape_of(array)[d]));
    out.branch(is_inside, [&] {
        const Term place = element(array, indices);
        const Term value = lowered(addition.value);
        out.store(place, item.is(Op::AddInto) ? place + value : value);
    });
}

ArrayLoops::ArrayLoops(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    if (!has_array_code(pipeline)) return;
    // These are the program's own values, which must not grow before they are checked for overflow.
    const Level level = std::exchange(pipeline.level, Level::Arrays);
    normalise(compilation, UsersOperators::Expand);
    pipeline.level = level;
    const Body body = with_reads_first(top_level(pipeline));
    Lowerer lowerer(compilation);
    TermSet used_by_stages;
    for (const Term stage : find_all(pipeline.body, Op::Define)) {
        lowerer.stages.insert(array_of(stage));
        for (const Term variable : free_variables(Define::of(stage).value))
            (rank_of(variable) > 0 ? lowerer.pinned : used_by_stages).insert(variable);
    }
    // A check that needs no result is made on entry, so no storage waits for it.
    TermSet computed;
    for (const Term item : body.items) {
        for (const Term binder : binders_of(item)) computed.insert(variable_of(binder));
    }
    const auto is_entry_check = [&](Term item) {
        const auto is_computed = [&](Term variable) { return computed.contains(variable); };
        return item.is(Op::Check) && std::ranges::none_of(find_all(item, Op::Var), is_computed);
    };
    Body planned = body;
    std::erase_if(planned.items, is_entry_check);
    StoragePlan plan(planned, {}, lowerer.pinned);
    const auto each_part = [&](Term item, const auto& use) {
        const auto [output, parts] = EmitOp::of(item);
        for (size_t i = 0; i < parts.size(); i++)
            use(parts[i], lowerer.out.output_place(*pipeline.parameter(output), i));
    };
    for (const Term item : body.items) {
        if (item.is(Op::Emit))
            each_part(item,
                      [&](Term part, Term place) { plan.want(part, place, std::identity()); });
    }

    std::vector<Term> left;
    for (const Term item : body.items) {
        if (item.is(Op::Define)) steps_before_[array_of(item)] = lowerer.out.top_level().size();
        if (item.is(Op::Define) || is_entry_check(item)) {
            left.push_back(item);
        } else if (item.is(Op::Emit)) {
            each_part(item, [&](Term part, Term place) {
                lowerer.out.store(place, lowerer.lowered(part));
            });
        } else {
            lowerer.lower_item(item, plan);
        }
        // Stages know results by their own names.
        for (const Term binder : binders_of(item)) {
            const Term variable = variable_of(binder);
            const Term value = lowerer.lowered(binder);
            if (used_by_stages.contains(variable)) lowerer.out.let(variable, value);
            if (!lowerer.pinned.contains(variable) || variable_of(value) == variable) continue;
            // What a view was of may be overwritten from here on.
            const Term copy =
                lowerer.out.storage(variable, layout_of(value), Emitter::Storage::Program);
            lowerer.out.store(copy, value);
            lowerer.assign(binder, copy);
        }
    }
    steps_ = lowerer.out.top_level();
    pipeline.body = block(compilation.context(), left);
}

Term ArrayLoops::around(Term rest, Term stage) {
    if (steps_.empty()) return rest;
    const size_t first = stage ? steps_before_.at(stage) : 0;
    rest = sequence(std::span(steps_).subspan(first), rest);
    steps_.resize(first);
    return rest;
}

}  // namespace pleat
