#include "passes/arrays/conversions.h"

#include <algorithm>

#include "passes/arrays/elements.h"

namespace pleat {
namespace {

constexpr size_t most_speculated = 64;

Values each_of(Values values) {
    for (Term& value : values) value = Each{value}.term();
    return values;
}

}  // namespace

Term as_sweep(Term operation) {
    Context& context = operation.context();
    const Term index = context.fresh("i");
    const auto rows = [&](Terms arrays) {
        Values all = values_of(arrays);
        for (Term& each : all) each = place_at(each, index);
        return all;
    };
    const auto swept = [&](Term array, Body step) {
        return SweepOp{Function{{index}, std::move(step)}.term(context), length_of(array)}.term();
    };
    if (const auto scatter = Scatter::match(operation)) {
        const auto [array, indices, values] = *scatter;
        return swept(
            indices,
            {{}, {Scattered{array, place_at(indices, index), place_at(values, index)}.term()}});
    }
    if (operation.is(Op::Map) || operation.is(Op::Filter)) {
        const auto [function, arrays] = Map::of(operation);
        auto [parameters, step] = Function::of(function);
        for (size_t i = arrays.size(); i-- > 0;)
            step.items.insert(step.items.begin(),
                              binding(parameters[i], place_at(arrays[i], index)));
        step.results = operation.is(Op::Map)
                           ? each_of(step.results)
                           : Values{Kept{step.results.front(), parameters}.term()};
        return swept(arrays.front(), step);
    }
    const auto [op, function, neutral, arrays, bins, indices] = Reduction::of(operation);
    const Items values = rows(arrays);
    if (op == Op::Reduce)
        return swept(arrays.front(), {{}, {Total{function, neutral, values}.term()}});
    if (op == Op::Hist)
        return swept(
            indices,
            {{}, {Binned{function, neutral, values, bins, place_at(indices, index)}.term()}});
    const Term scan = Running{function, neutral, values}.term();
    const Values prefixes =
        binders_for(scan, [&](size_t, Type type) { return context.fresh("prefix", type); });
    return swept(arrays.front(), {{binding(prefixes, scan)}, each_of(prefixes)});
}

std::optional<Values> as_selects(Term condition, const Body& then, const Body& otherwise) {
    if (!then.items.empty() || !otherwise.items.empty() ||
        std::ranges::any_of(then.results, rank_of))
        return std::nullopt;
    TermMap<int> arms_computing;
    for (const Body* arm : {&then, &otherwise}) {
        for (const Term each :
             post_order(appended(list(condition.context(), arm->results), condition)))
            arms_computing[each]++;
    }
    size_t speculated = 0;
    for (const auto& [each, arms] : arms_computing) {
        if (arms > 1) continue;
        const bool may_overflow =
            each.elem() == Elem::Index && info(each.op()).has(trait::Overflows);
        if (may_overflow || is_transcendental(each.op()) || ++speculated > most_speculated)
            return std::nullopt;
    }
    Values chosen = then.results;
    for (size_t i = 0; i < chosen.size(); i++)
        chosen[i] = select(condition, chosen[i], otherwise.results[i]);
    return chosen;
}

Term expansion_of(const Pipeline& pipeline, Term use) {
    try {
        return (*use.context().higher_order(use.symbol()))(use);
    } catch (const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        throw Error(pipeline.location_of(first_parameter(use)), first.message, first.hint);
    }
}

}  // namespace pleat
