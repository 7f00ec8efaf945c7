#include "passes/arrays/lower.h"

#include <algorithm>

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
            if (each.is(Op::Whole)) return meaning(each[0], each);
            if (each.is(Op::Read) && values_.contains(each[0]))
                return element(values_.at(each[0]), values_of(coordinates_of(each)));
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
        if (each && rank_of(each) > 0) owned.insert(each[0]);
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
        const Term saved = out.scratch("saved", layouts_of(results[i])[0]);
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
    if (item.is(Op::AddInto)) return add_into(item);
    switch (item[1].op()) {
    case Op::Sweep: return lower_sweep(*this, item, plan);
    case Op::With: return update(item, plan);
    case Op::Branch: return branch(item, plan);
    case Op::Repeat: return repeat(item, plan);
    case Op::Accumulate: return accumulate(item, plan);
    default: take(item[0][0], lowered(item[1]));
    }
}

void Lowerer::update(Term item, const StoragePlan& plan) {
    const Term place = place_for(item[0][0], plan, item[1][0]);
    Term changed = place;
    for (const Term index : lowered(item[1][1].operands())) changed = place_at(changed, index);
    out.store(changed, lowered(item[1][2]));
    assign(item[0][0], place);
}

void Lowerer::branch(Term item, const StoragePlan& plan) {
    Destinations destinations;
    for (const Term binder : binders_of(item)) {
        destinations.places.push_back(place_for(binder, plan));
        destinations.previous.push_back(plan.reused(binder));
    }
    const auto arm = [&](size_t number) {
        return [&, number] { run_into(Body::of(item[1][number]), destinations); };
    };
    out.branch(lowered(item[1][0]), arm(1), arm(2));
    for (size_t i = 0; i < item[0].arity(); i++) take(item[0][i], destinations.places[i]);
}

void Lowerer::repeat(Term item, const StoragePlan& plan) {
    const Term loop = item[1];
    const Function step = Function::of(loop[0]);
    Destinations state{{}, values_of(Terms(step.parameters).subspan(1))};
    for (size_t i = 0; i < item[0].arity(); i++)
        state.places.push_back(place_for(item[0][i], plan, loop[1][i]));
    out.loop(step.parameters[0].name(), {lowered(loop[2]), lowered(loop[3])}, [&](Term index) {
        assign(step.parameters[0], index);
        for (size_t i = 0; i < state.places.size(); i++) take(state.previous[i], state.places[i]);
        run_into(step.body, state);
    });
    for (size_t i = 0; i < state.places.size(); i++) take(item[0][i], state.places[i]);
}

void Lowerer::accumulate(Term item, const StoragePlan& plan) {
    const Function adding = Function::of(item[1][0]);
    Values places{place_for(item[0][0], plan, item[1][1])};
    for (const Term binder : binders_of(item).subspan(1)) places.push_back(place_for(binder, plan));
    assign(adding.parameters[0], places[0]);
    run_into(adding.body, {values_of(Terms(places).subspan(1))});
    for (size_t i = 0; i < places.size(); i++) take(item[0][i], places[i]);
}

void Lowerer::add_into(Term item) {
    const Term array = lowered(item[0]);
    const Values indices = lowered(item[1].operands());
    Term is_inside = item.context().truth(true);
    for (size_t d = 0; d < indices.size(); d++)
        is_inside = both(is_inside, is_below(indices[d], shape_of(array)[d]));
    out.branch(is_inside, [&] {
        out.store(element(array, indices), element(array, indices) + lowered(item[2]));
    });
}

ArrayLoops::ArrayLoops(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    if (!has_array_code(pipeline)) return;
    normalise(compilation, UsersOperators::Expand);
    const Body body = with_reads_first(top_level(pipeline));
    Lowerer lowerer(compilation);
    TermSet used_by_stages;
    for (const Term stage : find_all(pipeline.body, Op::Define)) {
        lowerer.stages.insert(stage[1]);
        for (const Term variable : free_variables(stage.last()))
            (rank_of(variable) > 0 ? lowerer.pinned : used_by_stages).insert(variable);
    }
    StoragePlan plan(body, {}, lowerer.pinned);
    const auto place_of = [&](Term emit, size_t part) {
        return lowerer.out.output_place(*pipeline.parameter(emit[0]), part);
    };
    for (const Term item : body.items) {
        for (size_t i = 1; item.is(Op::Emit) && i < item.arity(); i++)
            plan.want(item[i], place_of(item, i - 1), std::identity());
    }

    std::vector<Term> left;
    TermSet computed;
    for (const Term item : body.items) {
        const auto is_computed = [&](Term variable) { return computed.contains(variable); };
        if (item.is(Op::Define)) steps_before_[item[1]] = lowerer.out.top_level().size();
        if (item.is(Op::Define) ||
            (item.is(Op::Check) && std::ranges::none_of(find_all(item, Op::Var), is_computed))) {
            left.push_back(item);
        } else if (item.is(Op::Emit)) {
            for (size_t i = 1; i < item.arity(); i++)
                lowerer.out.store(place_of(item, i - 1), lowerer.lowered(item[i]));
        } else {
            lowerer.lower_item(item, plan);
        }
        // Stages know results by their own names.
        for (const Term binder : binders_of(item)) {
            const Term variable = variable_of(binder);
            const Term value = lowerer.lowered(binder);
            computed.insert(variable);
            if (used_by_stages.contains(variable)) lowerer.out.let(variable, value);
            if (lowerer.pinned.contains(variable) && variable_of(value) != variable)
                lowerer.out.store(
                    lowerer.out.storage(variable, layouts_of(value)[0], Emitter::Storage::Program),
                    value);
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
